"""Which global names a piece of code binds, and which it needs from elsewhere."""

import ast

from codegym.problems.syntax import AnyImport, Definition, bound_names, loaded_names


def names_bound(statement: ast.stmt) -> set[str]:
    """The module-level names that a top-level statement binds."""
    if isinstance(statement, Definition | AnyImport):
        return bound_names(statement, top_level=True)
    return _stored_names(statement)


def names_needed(module: ast.Module) -> set[str]:
    """The global names that the code reads before it binds them."""
    bound: set[str] = set()
    needed: set[str] = set()
    needed_later: set[str] = set()
    pending: list[ast.AST] = [module]
    while pending:
        match node := pending.pop():
            case ast.stmt() if isinstance(node, Definition | AnyImport):
                needed_later |= _free_names(node)
                bound |= names_bound(node)
            case ast.Lambda() | ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                needed_later |= _free_names(node)
            case ast.Name(id=name, ctx=ast.Store()):
                bound.add(name)
            case ast.Name(id=name):
                needed |= {name} - bound
            case ast.AugAssign(target=ast.Name(id=name)):
                pending += [node.target, node.value, ast.Name(name, ast.Load())]
            case ast.Assign() | ast.AnnAssign() | ast.NamedExpr():
                pending += ast.iter_child_nodes(node)  # the value is last, and so is visited first
            case _:
                pending += reversed(list(ast.iter_child_nodes(node)))
    return needed | (needed_later - bound)


def _free_names(scope: ast.AST) -> set[str]:
    local = {node.arg for node in ast.walk(scope) if isinstance(node, ast.arg)}
    inner = (node for node in ast.walk(scope) if isinstance(node, ast.FunctionDef | AnyImport))
    return loaded_names(scope).difference(local, _stored_names(scope), *map(names_bound, inner))


def _stored_names(tree: ast.AST) -> set[str]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}
