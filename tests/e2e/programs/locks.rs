// A thread waits 100 ms for a Mutex. Then one idles on a Condvar at each count up to 4.
use std::sync::{Condvar, Mutex};
use std::thread::{sleep, spawn};
use std::time::Duration;

static LOCK: Mutex<u32> = Mutex::new(0);
static CAME: Condvar = Condvar::new();

fn main() {
    let held = LOCK.lock().unwrap();
    spawn(|| {
        let mut guard = LOCK.lock().unwrap();
        loop {
            guard = CAME.wait(guard).unwrap();
        }
    });
    sleep(Duration::from_millis(100));
    drop(held);
    for _ in 0..5 {
        sleep(Duration::from_millis(100));
        CAME.notify_one();
    }
}
