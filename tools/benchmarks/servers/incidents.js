// usage: node incidents.js FUNCTION. Incidents in Node, for `tools/bench incidents`.
const { execFileSync, spawn } = require("child_process");
const { once } = require("events");
const fs = require("fs");

const PROGRAMS = 100;
const READS = 30000;

const growHeap = () => Array.from({ length: 4e6 }, (_, i) => ({ i }));

const incidents = {
  spawn() {
    globalThis.heap = growHeap();
    for (let i = 0; i < PROGRAMS; i++) execFileSync("/bin/true");
  },
  async spawn_by_helper() {
    const helper = spawn("sh");
    globalThis.heap = growHeap();
    for (let i = 0; i < PROGRAMS; i++) {
      helper.stdin.write("/bin/true; echo\n");
      await once(helper.stdout, "data");
    }
    helper.stdin.end();
  },
  read_by_pool() {
    const [fd, buffer] = [fs.openSync(__filename), Buffer.alloc(1024)];
    const next = (left) => left && fs.read(fd, buffer, 0, buffer.length, 0, () => next(left - 1));
    next(READS);
  },
  read_directly() {
    const [fd, buffer] = [fs.openSync(__filename), Buffer.alloc(1024)];
    for (let i = 0; i < READS; i++) fs.readSync(fd, buffer, 0, buffer.length, 0);
  },
};

incidents[process.argv[2]]();
