// Sleeps in a method of a generic type's trait, whose name needs all of Rust's mangling.
use std::{thread, time::Duration};

struct Till<T>(T);

trait Sell {
    fn sell(&self);
}

impl<T> Sell for Till<T> {
    #[inline(never)]
    fn sell(&self) {
        for _ in 0..20 {
            thread::sleep(Duration::from_millis(10));
        }
    }
}

fn main() {
    Till(1u8).sell();
}
