package access

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// requestToken tries both ways to send the client's secret, until one has worked.
// The library can too, but it reports only the second try, which would hide a refusal in the first.
func (at *endpoints) requestToken(ctx context.Context, form url.Values, scopes []string) (*oauth2.Token, error) {
	styles := []oauth2.AuthStyle{oauth2.AuthStyleInHeader, oauth2.AuthStyleInParams}
	if known := at.authStyle.Load(); known != nil {
		styles = []oauth2.AuthStyle{*known}
	}
	var failure error
	for _, style := range styles {
		// This takes any grant type, and unlike oauth2.Config it can send scopes with a refresh.
		request := clientcredentials.Config{
			ClientID: at.oauth.ClientID, ClientSecret: at.oauth.ClientSecret, TokenURL: at.oauth.Endpoint.TokenURL,
			AuthStyle: style, Scopes: scopes, EndpointParams: form,
		}
		token, err := request.Token(ctx)
		if err == nil {
			at.authStyle.Store(&style)
			return token, nil
		}
		if _, isAnswer := errors.AsType[*oauth2.RetrieveError](err); !isAnswer {
			return nil, err
		}
		if failure == nil || !isRefusal(failure) && !isClientFault(err) {
			failure = err
		}
	}
	return nil, failure
}

// errorCode is the OAuth error code with which the token endpoint answered, if it did.
func errorCode(err error) string {
	if answer, is := errors.AsType[*oauth2.RetrieveError](err); is {
		return answer.ErrorCode
	}
	return ""
}

func isClientFault(err error) bool {
	code := errorCode(err)
	return code == "invalid_client" || code == "unauthorized_client"
}

// withoutBody keeps the provider's own words out of the log, since they may repeat a code or token.
func withoutBody(err error) error {
	if refusal, is := errors.AsType[*oauth2.RetrieveError](err); is {
		return fmt.Errorf("the token endpoint answered %s %.40q", refusal.Response.Status, refusal.ErrorCode)
	}
	return err
}
