// Sleeps in a method, by a system call of its own and not by the runtime's timers.
package main

import "syscall"

type Till struct{ naps int }

//go:noinline
func (till *Till) Sell() {
	for i := 0; i < till.naps; i++ {
		syscall.Nanosleep(&syscall.Timespec{Nsec: 10000000}, nil)
	}
}

func main() {
	(&Till{20}).Sell()
}
