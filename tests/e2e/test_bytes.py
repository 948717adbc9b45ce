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
    """The 21 bytes are by socketcall(), whose calls share the rows of the direct ones."""
    assert moved(result, "ia32", "sendmmsg", "recvmmsg", "recvmmsg_time64") == [
        25 + 21,
        10 + 21,
        15,
    ]


def test_a_call_that_stands_for_others_moves_what_they_do(result: Result) -> None:
    assert moved(result, "ia32", "send", "recv", "msgsnd", "msgrcv") == [200, 200, 17, 17]
    assert not {"socketcall", "ipc"} & set(result.names)


def test_a_datagram_that_is_only_sized_moves_what_fits(host_tracer: Tracer) -> None:
    result = host_tracer.launch("sized")
    assert result.calls("recvfrom") == 2 * ROUNDS
    assert moved(result, "x64", "recvfrom", "recvmsg", "recvmmsg") == [
        7 * ROUNDS,
        *[5 * ROUNDS] * 2,
    ]


def test_both_ends_of_a_message_queue(result: Result) -> None:
    assert moved(result, "x64", "msgsnd", "msgrcv") == [ROUNDS * 11] * 2
    assert moved(result, "x64", "mq_timedsend", "mq_timedreceive") == [ROUNDS * 13] * 2
