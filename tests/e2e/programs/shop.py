"""Makes each of several calls from one known place. Its argument is how long each goes on, in s."""

import asyncio
import os
import sys
import threading
import time

SECONDS = float(sys.argv[1])


def repeat(call):
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        for _ in range(100):
            call()  # at: repeat


class Till:
    def größe(self):
        repeat(os.getuid)  # at: method


def produce():
    repeat(os.getgid)  # at: generator
    yield


async def serve():
    await asyncio.sleep(0)
    repeat(os.geteuid)  # at: coroutine


async def accept():
    await serve()  # at: awaiter


def work():
    repeat(os.getegid)  # at: thread


def in_child():
    repeat(os.getppid)  # at: child
    os._exit(0)


def called_back():
    repeat(os.getpgrp)  # at: callback


def rest():
    time.sleep(SECONDS)  # at: sleep


def touch():
    return len(b"x" * (64 << 20))  # at: fault


def main():
    import relay

    Till().größe()  # at: main-method
    list(produce())  # at: main-generator
    asyncio.run(accept())
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    if not os.fork():
        in_child()  # at: main-child
    os.wait()
    relay.call(called_back)  # at: main-callback
    rest()  # at: main-sleep
    touch()  # at: main-fault


main()
