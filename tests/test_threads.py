import threading

import pytest

from codegym import CodegymError, threads


@pytest.mark.parametrize("waits_in_order", [False, True])
def test_an_error_is_shown_once_while_a_hung_job_is_waited_for(monkeypatch, waits_in_order):
    notices, shown = [], threading.Event()
    monkeypatch.setattr(threads, "PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(
        threads.log, "warning", lambda text, cause: (notices.append(text % cause), shown.set())
    )

    def fail():
        raise CodegymError("The quota is spent.")

    with pytest.raises(CodegymError, match="quota"), threads.threads(1), threads.threads(2) as pool:
        begun = threading.Barrier(2)
        hung = pool.submit(lambda: (begun.wait(), shown.wait(30))[1])
        begun.wait()
        failed = pool.submit(fail)
        for job in [hung, failed] if waits_in_order else [failed]:
            job.result()
    assert hung.result()
    [notice] = notices
    assert notice.startswith("The quota is spent.\nWaiting")
