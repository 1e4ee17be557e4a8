// Package kube is a small client of the Kubernetes API. It borrows client-go's
// handling of credentials and nothing else: objects are decoded straight into
// the caller's own narrow types, nothing is cached, and no write is retried.
// A read is sent again when the server asks for that.
package kube

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const maxKubeconfigBytes = 1 << 20

// Config says where an API server is and how to sign in to it. Exactly one of
// Kubeconfig, KubeconfigData and InCluster is set.
type Config struct {
	// Kubeconfig is the path of an operator's file. It is read again when it changes,
	// and so are the token and certificate files that it names.
	Kubeconfig string
	// KubeconfigData is a kubeconfig that a provider handed out. It may not name
	// local files or programs.
	KubeconfigData []byte
	// InCluster uses the service account of the pod that Watchbill runs in.
	InCluster bool
	// Context overrides the kubeconfig's current context.
	Context string
	// WrapTransport, if set, sees every request before it is sent.
	WrapTransport func(http.RoundTripper) http.RoundTripper
}

// Client talks to one API server. It is safe for concurrent use.
type Client struct {
	http      *http.Client
	server    string
	context   string
	namespace string
}

// New reads the credentials. It does not contact the server.
func New(cfg Config) (*Client, error) {
	loaded := modified(cfg.Kubeconfig)
	client := &Client{}
	transport, err := client.connect(cfg)
	if err != nil {
		return nil, err
	}
	if cfg.Kubeconfig != "" {
		// Switching the file's current context must not switch the connection.
		cfg.Context = client.context
		transport = &rotating{cfg: cfg, server: client.server, loaded: loaded, current: transport}
	}
	if cfg.WrapTransport != nil {
		transport = cfg.WrapTransport(transport)
	}
	client.http = &http.Client{
		Transport: transport,
		// A redirect would carry the credentials to another address, and repeat a write.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return client, nil
}

// Server is the API server's address.
func (c *Client) Server() string { return c.server }

// Context is the name of the kubeconfig context in use, or "" inside a cluster.
func (c *Client) Context() string { return c.context }

// Namespace is the namespace that the context names, if any.
func (c *Client) Namespace() string { return c.namespace }

func (c *Client) connect(cfg Config) (http.RoundTripper, error) {
	config, err := c.load(cfg)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig's server address: %w", err)
	}
	c.server = strings.TrimSuffix(server.String(), "/")
	config.UserAgent = FieldManager
	config.DisableCompression = config.DisableCompression || isLoopback(server)
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig's credentials: %w", err)
	}
	return transport, nil
}

// rotating takes new credentials from a kubeconfig that has been replaced. It keeps
// the old ones while the file is half written, or if it names another server.
type rotating struct {
	cfg    Config
	server string

	mu      sync.Mutex
	loaded  time.Time
	current http.RoundTripper
}

func (r *rotating) RoundTrip(request *http.Request) (*http.Response, error) {
	r.mu.Lock()
	if now := modified(r.cfg.Kubeconfig); !now.Equal(r.loaded) {
		var fresh Client
		if transport, err := fresh.connect(r.cfg); err == nil && fresh.server == r.server {
			r.current = transport
			r.loaded = now
		}
	}
	transport := r.current
	r.mu.Unlock()
	return transport.RoundTrip(request)
}

func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (c *Client) load(cfg Config) (*rest.Config, error) {
	if cfg.InCluster {
		return rest.InClusterConfig()
	}
	file, err := readKubeconfig(cfg)
	if err != nil {
		return nil, err
	}
	c.context = cfg.Context
	if c.context == "" {
		c.context = file.CurrentContext
	}
	context, ok := file.Contexts[c.context]
	switch {
	case c.context == "":
		return nil, errors.New("the kubeconfig has no current-context; set one, or name a context in the connection")
	case !ok:
		return nil, fmt.Errorf("the kubeconfig has no context %q", c.context)
	case file.Clusters[context.Cluster] == nil:
		return nil, fmt.Errorf("context %q names cluster %q, which the kubeconfig lacks", c.context, context.Cluster)
	}
	c.namespace = context.Namespace
	return clientcmd.NewNonInteractiveClientConfig(*file, c.context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
}

func readKubeconfig(cfg Config) (*clientcmdapi.Config, error) {
	if cfg.Kubeconfig != "" {
		file, err := clientcmd.LoadFromFile(cfg.Kubeconfig)
		if err != nil {
			return nil, fmt.Errorf("read kubeconfig %s: %w", cfg.Kubeconfig, err)
		}
		return file, clientcmd.ResolveLocalPaths(file)
	}
	if len(cfg.KubeconfigData) > maxKubeconfigBytes {
		return nil, fmt.Errorf("the provider's kubeconfig is larger than the limit of %d MiB", maxKubeconfigBytes>>20)
	}
	encoded, err := new(YAMLConverter).ToJSON(cfg.KubeconfigData)
	if err != nil {
		return nil, fmt.Errorf("read kubeconfig: %w", err)
	}
	file, err := clientcmd.Load(encoded)
	if err != nil {
		return nil, fmt.Errorf("read kubeconfig: %w", err)
	}
	for name, user := range file.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil {
			return nil, fmt.Errorf("user %q of the provider's kubeconfig would run a program", name)
		}
	}
	for _, path := range clientcmd.GetConfigFileReferences(file) {
		if *path != "" {
			return nil, fmt.Errorf("the provider's kubeconfig names the local file %q", *path)
		}
	}
	return file, nil
}

// isLoopback tells where compressing an answer would only cost time.
func isLoopback(server *url.URL) bool {
	return net.ParseIP(server.Hostname()).IsLoopback()
}
