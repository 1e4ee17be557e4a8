package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// serveWorkloads stands in for every workload cluster's API server, at /NAMESPACE/CLUSTER. Each is
// the lab's own API server, showing only that cluster's Nodes. It returns the address.
func (l *lab) serveWorkloads(clusters client.Reader) (string, error) {
	server, err := url.Parse(l.server)
	if err != nil {
		return "", err
	}
	// Callers bring their own token.
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(l.config(adminUser)))
	if err != nil {
		return "", err
	}
	errorLog := klog.NewStandardLogger("INFO")
	proxy := &httputil.ReverseProxy{Transport: transport, FlushInterval: -1, ErrorLog: errorLog, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Path = "/" + r.In.PathValue("path")
		r.SetURL(server)
		if r.Out.URL.Path == "/api/v1/nodes" {
			query := r.Out.URL.Query()
			query.Set("labelSelector", nodeNamespaceLabel+"="+r.In.PathValue("namespace")+","+nodeClusterLabel+"="+r.In.PathValue("cluster"))
			r.Out.URL.RawQuery = query.Encode()
		}
	}}
	forward := func(w http.ResponseWriter, r *http.Request) {
		if isCutOff(r.Context(), clusters, r.PathValue("namespace"), r.PathValue("cluster")) {
			http.Error(w, "the cluster is cut off", http.StatusBadGateway)
			return
		}
		proxy.ServeHTTP(w, r)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/{namespace}/{cluster}", forward)
	mux.HandleFunc("/{namespace}/{cluster}/{path...}", forward)
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return "", err
	}
	workloads := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, ErrorLog: errorLog}
	go func() {
		l.fail(fmt.Errorf("the workload endpoint stopped: %w", workloads.ServeTLS(listener, l.path("tls.crt"), l.path("tls.key"))))
	}()
	return "https://" + listener.Addr().String(), nil
}

func isCutOff(ctx context.Context, clusters client.Reader, namespace, name string) bool {
	var cluster clusterv1.Cluster
	err := clusters.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &cluster)
	return err == nil && cluster.Annotations[cutOffAnnotation] == "true"
}
