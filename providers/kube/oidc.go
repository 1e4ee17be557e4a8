package kube

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	refreshTimeout = 15 * time.Second
	// refreshAhead allows for the API server's clock.
	refreshAhead = 10 * time.Second
)

// refreshing lets one refresh run at a time, since connections may share a refresh token that works only once.
var refreshing sync.Mutex

// oidcUser is a kubeconfig's user with the oidc auth provider. client-go's own plugin does not suit a server:
// it keeps the first tokens that it sees for a cluster, whatever user or file comes later, and it fails on a read-only file.
type oidcUser struct {
	name, path string
	issuer     *http.Client
	log        *slog.Logger

	mu sync.Mutex
	// config has the tokens in use, and stored those last seen in the file.
	config, stored map[string]string
}

func newOIDCUser(name string, user *clientcmdapi.AuthInfo, log *slog.Logger) (*oidcUser, error) {
	config := user.AuthProvider.Config
	if user.AuthProvider.Name != "oidc" {
		return nil, fmt.Errorf("the auth provider %q is gone from kubectl too; use the vendor's exec plugin", user.AuthProvider.Name)
	}
	if config["idp-issuer-url"] == "" || config["client-id"] == "" {
		return nil, errors.New("the oidc auth provider needs idp-issuer-url and client-id")
	}
	authority, err := base64.StdEncoding.DecodeString(config["idp-certificate-authority-data"])
	if err != nil {
		return nil, fmt.Errorf("idp-certificate-authority-data: %w", err)
	}
	trusted := rest.TLSClientConfig{CAFile: config["idp-certificate-authority"], CAData: authority}
	transport, err := rest.TransportFor(&rest.Config{TLSClientConfig: trusted})
	if err != nil {
		return nil, fmt.Errorf("idp-certificate-authority: %w", err)
	}
	return &oidcUser{
		name: name, path: user.LocationOfOrigin, config: config, stored: config,
		issuer: &http.Client{Transport: transport, CheckRedirect: refuseRedirect},
		log:    cmp.Or(log, slog.New(slog.DiscardHandler)),
	}, nil
}

// Token returns the ID token, which is what an API server takes.
func (u *oidcUser) Token() (*oauth2.Token, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !isCurrent(u.config["id-token"]) {
		if err := u.renew(); err != nil {
			return nil, fmt.Errorf("the id-token of the kubeconfig's user %q has expired: %w", u.name, err)
		}
	}
	return &oauth2.Token{AccessToken: u.config["id-token"]}, nil
}

func (u *oidcUser) renew() error {
	refreshing.Lock()
	defer refreshing.Unlock()
	// Another connection, or kubectl, may have renewed it.
	if stored := u.readStored(); stored != nil && !maps.Equal(stored, u.stored) {
		u.config, u.stored = stored, stored
		if isCurrent(stored["id-token"]) {
			return nil
		}
	}
	token, err := u.refresh()
	if err != nil {
		return err
	}
	idToken, _ := token.Extra("id_token").(string)
	u.config = maps.Clone(u.config)
	u.config["id-token"], u.config["refresh-token"] = idToken, token.RefreshToken
	u.save()
	if idToken == "" {
		return errors.New("the issuer sent no new one")
	}
	return nil
}

func (u *oidcUser) readStored() map[string]string {
	file, err := clientcmd.LoadFromFile(u.path)
	if err != nil || file.AuthInfos[u.name] == nil || file.AuthInfos[u.name].AuthProvider == nil {
		return nil
	}
	return file.AuthInfos[u.name].AuthProvider.Config
}

// save writes the tokens back as kubectl does, because the issuer may not take the old refresh token again.
func (u *oidcUser) save() {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: u.path, DoNotResolvePaths: true}
	if err := clientcmd.PersisterForUser(rules, u.name).Persist(u.config); err != nil {
		u.log.Warn("cannot save the renewed tokens in the kubeconfig, so they last only until a restart", "file", u.path, "error", err)
		return
	}
	u.stored = u.config
}

func (u *oidcUser) refresh() (*oauth2.Token, error) {
	if u.config["refresh-token"] == "" {
		return nil, errors.New("there is no refresh-token; sign in again, or replace the file")
	}
	ctx, cancel := context.WithTimeout(oidc.ClientContext(context.Background(), u.issuer), refreshTimeout)
	defer cancel()
	// It is the API server that checks the issuer's name.
	address := u.config["idp-issuer-url"]
	issuer, err := oidc.NewProvider(oidc.InsecureIssuerURLContext(ctx, address), address)
	if err != nil {
		return nil, err
	}
	client := oauth2.Config{ClientID: u.config["client-id"], ClientSecret: u.config["client-secret"], Endpoint: issuer.Endpoint()}
	token, err := client.TokenSource(ctx, &oauth2.Token{RefreshToken: u.config["refresh-token"]}).Token()
	if refusal, is := errors.AsType[*oauth2.RetrieveError](err); is {
		// The answer's body may repeat the token.
		return nil, fmt.Errorf("the issuer answered its refresh with %s %.40q", refusal.Response.Status, refusal.ErrorCode)
	}
	return token, err
}

func isCurrent(idToken string) bool {
	parts := strings.Split(idToken, ".")
	if len(parts) != 3 {
		return false
	}
	var claims struct {
		Expiry float64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return false
	}
	return time.Until(time.Unix(int64(claims.Expiry), 0)) > refreshAhead
}
