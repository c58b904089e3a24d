import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from engine.runtime.workers import side_by_side


def test_items_are_made_at_once_and_come_in_order():
    second_done = threading.Event()

    def work(item):
        if item == 0:
            assert second_done.wait(30)
        second_done.set()
        return item

    assert list(side_by_side(work, range(20), 2)) == list(range(20))


def test_workers_share_the_threads_and_other_threads_keep_theirs(four_threads):
    def count_within(_):
        return torch.get_num_threads(), list(side_by_side(lambda _: torch.get_num_threads(), range(2), 2))

    assert list(side_by_side(count_within, range(2), 2)) == [(2, [1, 1])] * 2
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == 4


def test_an_error_comes_in_its_turn_and_stops_the_rest():
    begun = []

    def work(item):
        begun.append(item)
        return 1 / (item - 2)

    made = side_by_side(work, range(1000), 2)
    assert [next(made), next(made)] == [-0.5, -1]
    with pytest.raises(ZeroDivisionError):
        next(made)
    assert len(begun) < 10
