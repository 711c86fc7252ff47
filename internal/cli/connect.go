package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/internal/terminal"
	"github.com/gceactuator/gce-actuator/internal/version"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// clusterFlags are kubectl's connection flags, and -o.
type clusterFlags struct {
	kube          *genericclioptions.ConfigFlags
	allNamespaces bool
	output        string
}

func (f *clusterFlags) addTo(command *cobra.Command) {
	f.kube = genericclioptions.NewConfigFlags(true)
	f.kube.CacheDir = nil // Nothing is cached.
	f.kube.AddFlags(command.Flags())
	command.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "look in all namespaces")
	command.Flags().StringVarP(&f.output, "output", "o", "text", "text or json")
	// These fail only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
	_ = command.RegisterFlagCompletionFunc("context", f.completeContext)
	_ = command.RegisterFlagCompletionFunc("namespace", f.completion(func(ctx context.Context, c *cluster) (names []string) {
		var namespaces corev1.NamespaceList
		_ = c.List(ctx, &namespaces) // A failure leaves nothing to offer.
		for _, namespace := range namespaces.Items {
			names = append(names, namespace.Name)
		}
		return names
	}))
}

// cluster is a connection.
type cluster struct {
	client.Client
	config *rest.Config
	// namespace is "" for all of them.
	namespace string
}

func (f *clusterFlags) connect() (*cluster, error) {
	if f.output != "text" && f.output != "json" {
		return nil, fmt.Errorf("--output must be text or json, not %q", f.output)
	}
	// ToRESTConfig would fall back on localhost:8080 where there is no kubeconfig.
	if raw, err := f.kube.ToRawKubeConfigLoader().RawConfig(); err == nil && len(raw.Clusters) == 0 && *f.kube.APIServer == "" && os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return nil, errors.New("no cluster is configured; set KUBECONFIG or --kubeconfig, or start one with gcectl sandbox")
	}
	config, err := f.kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent, config.QPS, config.WarningHandler = "gcectl "+version.UserAgent(), -1, rest.NoWarnings{}
	c := &cluster{config: config}
	if !f.allNamespaces {
		if c.namespace, _, err = f.kube.ToRawKubeConfigLoader().Namespace(); err != nil {
			return nil, err
		}
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), fleet.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	ctrllog.SetLogger(logr.Discard())
	c.Client, err = client.New(config, client.Options{Scheme: scheme})
	return c, err
}

// read returns the fleet of a namespace, and warns of the kinds that it lacks for want of permission.
func (c *cluster) read(ctx context.Context, namespace string, warnings io.Writer) (*fleet.Fleet, error) {
	f, err := fleet.Read(ctx, c, namespace, fleet.AllKinds)
	switch {
	case err != nil:
		return nil, harmless(err)
	case len(f.Kinds) == 0 && len(f.Forbidden) > 0:
		return nil, harmless(f.Forbidden[0])
	case len(f.Kinds) == 0:
		return nil, errors.New("this cluster has none of the Machine API, Cluster API and companion kinds installed")
	}
	for _, refusal := range f.Forbidden {
		fmt.Fprintln(warnings, "Warning:", harmless(refusal))
	}
	return f, nil
}

// elsewhere suggests the namespaces that do have Machines or sets. It returns "" if it knows of none.
func (c *cluster) elsewhere(ctx context.Context) string {
	if c.namespace == "" {
		return ""
	}
	all, err := fleet.Read(ctx, c, "", fleet.AllKinds)
	if err != nil {
		return ""
	}
	var namespaces []string
	for _, m := range all.Machines {
		namespaces = append(namespaces, m.Namespace)
	}
	for _, set := range all.Sets {
		namespaces = append(namespaces, set.Namespace)
	}
	slices.Sort(namespaces)
	namespaces = slices.DeleteFunc(slices.Compact(namespaces), func(namespace string) bool { return namespace == c.namespace })
	if len(namespaces) == 0 {
		return ""
	}
	return " Try -A, or -n with one of: " + strings.Join(namespaces[:min(len(namespaces), 5)], ", ") + "."
}

// place is for sentences like "nothing in ...".
func (c *cluster) place() string {
	if c.namespace == "" {
		return "any namespace"
	}
	return fmt.Sprintf("namespace %q", c.namespace)
}

// harmless is for an error that may quote a server's words.
func harmless(err error) error { return errors.New(terminal.Printable(err.Error())) }

// kubectl returns the start of a command that reaches the same cluster. Credentials given as flags are left out.
func (f *clusterFlags) kubectl() []string {
	words := []string{"kubectl"}
	for _, flag := range []struct {
		name  string
		value *string
	}{{"kubeconfig", f.kube.KubeConfig}, {"context", f.kube.Context}, {"cluster", f.kube.ClusterName}, {"user", f.kube.AuthInfoName}, {"server", f.kube.APIServer}} {
		if *flag.value != "" {
			words = append(words, "--"+flag.name+"="+*flag.value)
		}
	}
	return words
}

func (f *clusterFlags) completion(names func(context.Context, *cluster) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		const patience = 10 * time.Second
		*f.kube.Timeout = patience.String()
		c, err := f.connect()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return startingWith(typed, names(command.Context(), c)), cobra.ShellCompDirectiveNoFileComp
	}
}

func (f *clusterFlags) completeContext(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := f.kube.ToRawKubeConfigLoader().RawConfig() // A failure leaves nothing to offer.
	var names []string
	for name := range config.Contexts {
		names = append(names, name)
	}
	return startingWith(typed, names), cobra.ShellCompDirectiveNoFileComp
}

func startingWith(typed string, names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !strings.HasPrefix(name, typed) })
}

// googleFlags say how a command reaches Google.
type googleFlags struct {
	endpoint string
	ownOnly  bool
}

func (f *googleFlags) addTo(command *cobra.Command) {
	command.Flags().StringVar(&f.endpoint, "compute-endpoint", "", "`URL` of the Compute Engine API, if not Google's (default $"+emulator.URLVariable+")")
	command.Flags().BoolVar(&f.ownOnly, "own-credentials", false, "read no Secret; use only your Application Default Credentials")
}

// access prefers the Secret that the controller uses, and so sees what the controller sees.
func (f *googleFlags) access(ctx context.Context, c *cluster) *fleet.Access {
	return &fleet.Access{
		Reader: c, OwnOnly: f.ownOnly, Own: true,
		Pool: cloud.NewClients(ctx, cloud.Config{ComputeEndpoint: cmp.Or(f.endpoint, os.Getenv(emulator.URLVariable)), UserAgent: version.UserAgent()}),
	}
}

func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
