package guests

import (
	"errors"
	"fmt"
)

// This file stands in for a network plugin. Each guest has a /24 of the pods' range, and a VXLAN tunnel to each other
// guest of its VPC. So pods' traffic needs what an encapsulating plugin needs: a firewall rule between the VMs.

const (
	podRange  = "192.168.0.0/16"
	maxGuests = 254
)

const pluginSettings = `{"cniVersion": "0.4.0", "name": "sandbox", "plugins": [{
	"type": "bridge", "isDefaultGateway": true, "hairpinMode": true, "mtu": 1410,
	"ipam": {"type": "host-local", "dataDir": "/run/cni", "subnet": "192.168.%d.0/24"}
}]}
`

func (h *Host) freeNumber() int {
	taken := map[int]bool{}
	for _, g := range h.guests {
		taken[g.number] = true
	}
	number := 1
	for taken[number] {
		number++
	}
	return number
}

func (h *Host) connectPods() (err error) {
	for _, g := range h.guests {
		if g.port == nil {
			continue
		}
		peers := map[int]string{}
		for _, peer := range h.guests {
			if peer != g && peer.port != nil && peer.port.Network == g.port.Network {
				peers[peer.number] = peer.port.Address
			}
		}
		err = errors.Join(err, g.port.IP(g.tunnelChanges(peers)...))
		g.peers = peers
	}
	return err
}

// tunnelChanges returns the commands for ip that lead from g.peers to peers.
func (g *guest) tunnelChanges(peers map[int]string) (commands []string) {
	for number, address := range g.peers {
		if peers[number] != address {
			commands = append(commands, fmt.Sprintf("link delete tunnel%d", number))
		}
	}
	for number, address := range peers {
		if g.peers[number] != address {
			// Both ends must work out the same id.
			id := min(number, g.number)<<8 | max(number, g.number)
			commands = append(commands,
				fmt.Sprintf("link add tunnel%d up type vxlan id %d remote %s dstport 4789 dev eth0", number, id, address),
				fmt.Sprintf("address add 192.168.%d.0/32 dev tunnel%d", g.number, number),
				fmt.Sprintf("route add 192.168.%[1]d.0/24 via 192.168.%[1]d.0 dev tunnel%[1]d onlink", number))
		}
	}
	return commands
}
