import threading

from cutis.parallel.threads import in_parallel


def test_parallel_work_keeps_its_order_and_does_not_nest():
    def threads_used(_):
        return set(in_parallel(lambda _: threading.get_ident(), range(20)))

    assert list(in_parallel(abs, range(-50, 0))) == list(range(50, 0, -1))
    assert all(len(used) == 1 for used in in_parallel(threads_used, range(4)))
