"""Machines that are QEMU guests, on the rig in tools/rig."""

import pytest

from harness.machine import TIMEOUT_S, Outcome
from rig.host import RigError
from rig.machine import Config, Guest

SERVERS = ("redis-server", "redis-cli", "redis-benchmark", "nginx")

# QEMU translates a program again at each new address, and detaching a probe waits for RCU.
QUICKER = "norandmaps rcupdate.rcu_expedited=1"


class GuestMachine:
    """Boots at its first script and stays up. After a failure the next script boots it afresh.

    A kernel warning, an oops or a hang fails the test. After each script our module is unloaded.
    Mounts, cgroups and sysctls stay: a script puts back what it changes, or uses `boot_guest`.
    """

    emulated = True

    def __init__(self, config: Config) -> None:
        self.config = config
        self.guest: Guest | None = None

    @property
    def kernel(self) -> str:
        return self.config.kernel

    def run(self, script: str, timeout_s: float = TIMEOUT_S) -> Outcome:
        try:
            self.guest = self.guest or Guest(self.config)
            reply = self.guest.run(script.encode(), timeout_s)
        except RigError as error:
            self.close()
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        stdout, stderr = (data.decode(errors="replace") for data in (reply.stdout, reply.stderr))
        return Outcome(stdout, stderr, reply.status)

    def close(self) -> None:
        if self.guest:
            self.guest.close()
            self.guest = None


class Guests:
    """Gives the same machine for the same configuration."""

    def __init__(self) -> None:
        self.machines: dict[Config, GuestMachine] = {}

    def get(self, config: Config) -> GuestMachine:
        return self.machines.setdefault(config, GuestMachine(config))

    def ordinary(self, kernel: str) -> GuestMachine:
        return self.get(Config(kernel, cpus=2, append=QUICKER, programs=SERVERS))

    def exact(self, kernel: str) -> GuestMachine:
        return self.get(Config(kernel, icount=True, append="norandmaps"))

    def with_disk(self, kernel: str) -> GuestMachine:
        # Zeroing each allocation would be a second cost of ext4's journal, in `memory`.
        append = "norandmaps init_on_alloc=0"
        return self.get(
            Config(
                kernel, icount=True, append=append, programs=("nft",), disk=True, byte_copies=True
            )
        )

    def close(self) -> None:
        for machine in self.machines.values():
            machine.close()
