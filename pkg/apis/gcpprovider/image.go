package gcpprovider

import (
	"regexp"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Image is a parsed reference to a disk image or an image family.
type Image struct {
	// Project is empty if the image is in the VM's own project.
	Project string
	Name    string
	Family  bool
}

// A URL's host is dropped and never called. Other universes than Google's
// public one have their own compute.<domain>.
var imageReference = regexp.MustCompile(`^(?:` +
	`(?:(?:https://(?:www\.googleapis\.com|compute\.[-a-z0-9.]{1,200})/compute/(?:v1|beta|alpha))?/)?` +
	`projects/(` + names.ProjectPattern + `)/global/images/` +
	`|global/images/)?(family/)?(` + names.Pattern + `|\d{1,20})$`)

// ParseImage reads a disk's image: a bare name, a path or a URL, of an image or a family.
func ParseImage(reference string) (Image, bool) {
	parts := imageReference.FindStringSubmatch(reference)
	if parts == nil {
		return Image{}, false
	}
	return Image{Project: parts[1], Family: parts[2] != "", Name: parts[3]}, true
}
