package cloud

import (
	"bytes"
	"sync/atomic"
	"time"
)

// Client reaches Google with one credential. It is safe for concurrent use.
type Client struct {
	clients  *Clients
	name     string
	lastUsed atomic.Int64

	signingIn turn
	current   atomic.Pointer[connection]
	// The last refusal is kept so that a thousand Machines do not each look for credentials anew.
	refused struct {
		json []byte
		err  error
		at   time.Time
	}

	trackers    lazyMap[location, *tracker]
	inventories lazyMap[location, *inventory]
	newVMs      lazyMap[location, *newVMBatcher]
	catalogue   catalogue
	groupLocks  lazyMap[string, *turn]
}

// Project returns the project that the credentials name, or "".
func (c *Client) Project() string { return c.current.Load().project }

// Throttled reports whether Google is holding back writes to the zone's region.
func (c *Client) Throttled(project, zone string) bool {
	return c.clients.limiter.lane(zonal(project, zone), writes).restricted()
}

func (c *Client) touch() { c.lastUsed.Store(time.Now().UnixNano()) }

func (c *Client) signIn(credentialsJSON []byte) error {
	unchanged := func() bool {
		current := c.current.Load()
		return current != nil && bytes.Equal(current.credentialsJSON, credentialsJSON)
	}
	if unchanged() {
		return nil
	}
	if err := c.signingIn.take(c.clients.ctx); err != nil {
		return Classify(err)
	}
	defer c.signingIn.release()
	if unchanged() {
		return nil
	}
	if c.refused.err != nil && bytes.Equal(c.refused.json, credentialsJSON) && time.Since(c.refused.at) < time.Minute {
		return c.refused.err
	}
	conn, err := c.clients.connect(c.name == "", credentialsJSON)
	if err != nil {
		c.refused.json, c.refused.err, c.refused.at = credentialsJSON, err, time.Now()
		return err
	}
	c.refused.json, c.refused.err = nil, nil
	if c.current.Swap(conn) != nil {
		// Whatever the old key was refused may work now.
		c.catalogue.forgetFailures()
		for _, zone := range c.inventories.values() {
			zone.retryNow()
		}
	}
	return nil
}
