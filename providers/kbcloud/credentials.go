package kbcloud

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/icholy/digest"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/providers"
	"example.com/watchbill/providers/rest"
)

// credentials reads the connection's secrets for each request, so that a rotated one is picked up.
type credentials struct {
	options  providers.Options
	settings settings
}

// configure chooses between a bearer token and Digest, and checks that the secrets can be read.
func (c credentials) configure(config *rest.Config) error {
	hasKey := c.settings.AccessKey.IsSet() || c.settings.SecretKey.IsSet()
	if c.settings.Token.IsSet() == hasKey {
		return errors.New("give either access_key and secret_key, or token")
	}
	if hasKey {
		config.Authenticate = c.digestTransport
		return c.readKey(&digest.Options{})
	}
	config.Sign = c.addToken
	_, err := c.read("token", c.settings.Token)
	return err
}

// read fails as a 401 would, since a secret that cannot be read has the same consequences as a wrong one.
func (c credentials) read(key string, credential providers.Credential) (string, error) {
	secret, err := c.options.Read(credential)
	if err != nil {
		message := fmt.Sprintf("%s: %v", key, err)
		return "", &rest.Error{Status: http.StatusUnauthorized, Rejected: true, Kind: apperr.Unavailable, Message: message}
	}
	return secret, nil
}

func (c credentials) addToken(request *http.Request, _ []byte) error {
	token, err := c.read("token", c.settings.Token)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	return nil
}

func (c credentials) readKey(into *digest.Options) (err error) {
	into.Username, err = c.read("access_key", c.settings.AccessKey)
	if err != nil {
		return err
	}
	into.Password, err = c.read("secret_key", c.settings.SecretKey)
	return err
}

func (c credentials) digestTransport(next http.RoundTripper) http.RoundTripper {
	return &digest.Transport{
		Transport: next,
		Digest: func(_ *http.Request, challenge *digest.Challenge, options digest.Options) (*digest.Credentials, error) {
			if err := c.readKey(&options); err != nil {
				return nil, err
			}
			return digest.Digest(challenge, options)
		},
	}
}
