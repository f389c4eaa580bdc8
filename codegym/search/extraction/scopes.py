"""Which global names a piece of code binds, and which it needs from elsewhere."""

import ast

from codegym.problems.syntax import loaded_names


def names_bound(statement: ast.stmt) -> set[str]:
    """The module-level names that a top-level statement binds."""
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return {alias.asname or alias.name.partition(".")[0] for alias in aliases}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def names_needed(module: ast.Module) -> set[str]:
    """The global names that the code reads before it binds them."""
    bound: set[str] = set()
    needed: set[str] = set()
    needed_later: set[str] = set()
    pending: list[ast.AST] = [module]
    while pending:
        match node := pending.pop():
            case (
                ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.Import() | ast.ImportFrom()
            ):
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
    local |= {
        node.id for node in ast.walk(scope) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    inner = (
        node for node in ast.walk(scope) if isinstance(node, ast.FunctionDef | ast.Import | ast.ImportFrom)
    )
    return loaded_names(scope).difference(local, *map(names_bound, inner))
