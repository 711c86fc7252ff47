// Package install renders the kustomizations under config/.
package install

import (
	"io/fs"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/gceactuator/gce-actuator/config"
)

// Render returns all that config/<folder> installs, running image, as one YAML stream.
func Render(folder, image string) ([]byte, error) {
	memory := filesys.MakeFsInMemory()
	err := fs.WalkDir(config.FS, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := config.FS.ReadFile(path)
		if err != nil {
			return err
		}
		return memory.WriteFile("/config/"+path, text)
	})
	if err != nil {
		return nil, err
	}
	overlay, err := yaml.Marshal(types.Kustomization{
		Resources: []string{"../config/" + folder},
		Images:    []types.Image{{Name: "gce-actuator", NewName: image}},
	})
	if err != nil {
		return nil, err
	}
	if err := memory.WriteFile("/release/kustomization.yaml", overlay); err != nil {
		return nil, err
	}
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(memory, "/release")
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}
