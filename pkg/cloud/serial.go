package cloud

import (
	"context"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

var instancesGetSerialPortOutput = declare("instances.getSerialPortOutput", reads, "compute.instances.getSerialPortOutput")

// ConsoleTail returns up to the last size bytes that a running VM has written to its first serial port.
func (c *Client) ConsoleTail(ctx context.Context, key names.Instance, size int64) (string, error) {
	return call(ctx, c, instancesGetSerialPortOutput, locationOf(key), func(ctx context.Context, conn *connection) (string, error) {
		output, err := conn.compute.Instances.GetSerialPortOutput(key.Project, key.Zone, key.Name).Start(-size).Context(ctx).Do()
		if err != nil {
			return "", err
		}
		return output.Contents, nil
	})
}
