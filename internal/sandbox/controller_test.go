package sandbox

import (
	"net"
	"testing"
)

// Linux picks ports at random, so among this many it would repeat one that was not reserved.
func TestAFreeAddressIsNotGivenOutTwiceAndCanBeBound(t *testing.T) {
	given := map[string]bool{}
	for range 500 {
		address, err := FreeAddress()
		if err != nil || given[address] {
			t.Fatalf("got %q, of which given before is %t (%v)", address, given[address], err)
		}
		given[address] = true
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		listener.Close()
	}
}
