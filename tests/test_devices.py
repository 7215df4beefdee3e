"""Which GPU a worker takes, and what its threads share. PyTorch's answers about the cards are simulated."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from moseg import MosegError
from moseg.jobs.pools import ProcessPool, WorkerCrash
from moseg.threads import WORKER_NUMBER, shared


@pytest.fixture
def device_among(monkeypatch):
    cuda = pytest.importorskip("torch").cuda
    from moseg.methods.devices import torch_device

    def choose(cards, name=None, worker=0, builds=("sm_75", "sm_80", "sm_90a", "compute_100")):
        monkeypatch.setenv(WORKER_NUMBER, str(worker))
        monkeypatch.setattr(cuda, "is_available", lambda: bool(cards))
        monkeypatch.setattr(cuda, "device_count", cards.__len__)
        monkeypatch.setattr(cuda, "get_device_capability", cards.__getitem__)
        monkeypatch.setattr(cuda, "get_device_name", lambda _: "GTX 1080")
        monkeypatch.setattr(cuda, "get_arch_list", lambda: builds)
        return str(torch_device(name))

    return choose


def test_workers_take_the_usable_cards_in_turn(device_among):
    cards = [(6, 1), (8, 9), (7, 0), (12, 0)]
    assert [device_among(cards, worker=number) for number in range(3)] == ["cuda:1", "cuda:3", "cuda:1"]
    assert device_among(cards, "cpu") == device_among(cards, "torch") == "cpu"
    assert device_among([(9, 0)], builds=["gfx90a"]) == "cuda:0"


@pytest.mark.parametrize(("cards", "cause"), [([(6, 1)], "not built for the GTX 1080"), ([], "finds no GPU")])
def test_without_a_usable_card(device_among, cards, cause):
    assert device_among(cards) == "cpu"
    with pytest.raises(MosegError, match=cause):
        device_among(cards, "cuda")


def test_a_new_worker_takes_the_number_of_the_one_that_died():
    number = partial(os.getenv, WORKER_NUMBER)
    with closing(ProcessPool(2)) as pool:
        dying, living = pool.submit(partial(os._exit, 1)), pool.submit(number)
        with pytest.raises(WorkerCrash):
            pool.result(dying)
        assert [pool.result(future) for future in (pool.submit(number), living)] == ["0", "1"]


def test_threads_that_ask_at_once_share_one_load():
    load = shared(lambda _: time.sleep(0.05) or object())
    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(load, ["model"] * 8))) == 1
