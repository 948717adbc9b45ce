"""The bytes of calls that return something else."""

import pytest

from harness.machine import Machine
from harness.result import Result
from harness.tracer import Tracer

ROUNDS = 1000


@pytest.fixture(scope="module")
def result(machine: Machine) -> Result:
    return Tracer(machine, engine="sample").launch("batches + ia32-batches + queues")


def moved(result: Result, abi: str, *calls: str) -> list[int]:
    return [result.row(call, abi)["bytes"] for call in calls]


@pytest.mark.parametrize("call", ["sendmmsg", "recvmmsg"])
def test_a_batch_moves_the_bytes_of_its_messages(result: Result, call: str) -> None:
    row = result.row(call, "x64")
    assert (row["calls"], row["errors"]) == (ROUNDS + 2, 1)
    assert row["bytes"] == ROUNDS * (1 + 2 + 3) + sum(range(1, 101))


def test_a_32_bit_batch(result: Result) -> None:
    assert moved(result, "ia32", "sendmmsg", "recvmmsg", "recvmmsg_time64") == [25, 10, 15]


def test_a_call_that_stands_for_others_moves_what_they_do(result: Result) -> None:
    assert moved(result, "ia32", "socketcall", "ipc") == [2 * (21 + 200), 2 * 17]


def test_both_ends_of_a_message_queue(result: Result) -> None:
    assert moved(result, "x64", "msgsnd", "msgrcv") == [ROUNDS * 11] * 2
    assert moved(result, "x64", "mq_timedsend", "mq_timedreceive") == [ROUNDS * 13] * 2
