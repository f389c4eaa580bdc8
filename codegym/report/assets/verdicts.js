// How a program did on the tests. An output is null where the tape does not keep it.

function testItem(verdict, [call, expected], output, label = verdict) {
  const code = (text) => element("code", {}, text);
  const isPassed = verdict === "passed";
  const given = output === null ? (verdict === "timeout" ? [] : [", output not recorded"]) : output ? [", got ", code(output)] : [];
  return element(
    "li",
    { className: isPassed ? "" : "failed" },
    ...[element("b", {}, label), " ", code(call)],
    ...(expected === null ? [] : [isPassed ? " gives " : " expects ", code(expected)]),
    ...(isPassed ? [] : given),
  );
}

function describeVisible(outcomes, tests) {
  const items = outcomes.map(([verdict, output], place) => testItem(verdict, tests?.[place] ?? [`test ${place + 1}`, null], output));
  const notes = [
    !tests && "This run's folder does not hold the tests.",
    outcomes.some(([verdict, output]) => verdict !== "passed" && output === null) && "`codegym bench --rejudge` records the outputs.",
  ];
  return [
    element("h4", {}, "Visible tests"),
    ...notes.filter(Boolean).map((note) => element("p", {}, note)),
    element("ul", { className: "tests visible" }, ...items),
  ];
}

function describeHeldOut(known) {
  const title = element("h4", {}, "Held-out tests");
  if (!known) return [title, element("p", {}, "Their verdicts are not recorded.")];
  const counts = Object.entries(known.counts).map(([verdict, count]) => `${count} ${verdict}`);
  const hasFailed = Object.keys(known.counts).some((verdict) => verdict !== "passed");
  const note = !hasFailed ? "" : run.quotesHeldOut ? " The first failure of each kind:" : " This page leaves the tests out.";
  const items = known.failures.map(({ number, verdict, test, output }) => testItem(verdict, test, output, `${verdict} on test ${number}`));
  return [title, element("p", { className: "counts" }, `${counts.join(", ")}.${note}`), element("ul", { className: "tests held-out" }, ...items)];
}
