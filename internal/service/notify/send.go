package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/nicholas-fedor/shoutrrr/pkg/services/email/smtp"
	shoutrrr "github.com/nicholas-fedor/shoutrrr/pkg/types"

	"example.com/watchbill/internal/model/notices"
	"example.com/watchbill/providers"
)

// credentials are read for each message, so that a rotated file is picked up. No error repeats them.
func (o *sender) credentials() (address *url.URL, secret string, err error) {
	raw, err := o.files.Read(o.URL)
	if err != nil {
		return nil, "", fmt.Errorf("url: %w", err)
	}
	if o.Secret.IsSet() {
		if secret, err = o.files.Read(o.Secret); err != nil {
			return nil, "", fmt.Errorf("secret: %w", err)
		}
	}
	address, err = url.Parse(raw)
	switch isEmail := o.Type == typeEmail; {
	case err != nil || address.Hostname() == "":
		return nil, "", errors.New("url is not a whole address; special characters in a password must be percent-encoded")
	case isEmail && address.Scheme != "smtp":
		return nil, "", errors.New("url must look like smtp://USER:PASSWORD@HOST:587")
	case !isEmail && address.Scheme != "https" && address.Scheme != "http":
		return nil, "", errors.New("url must start with https:// or http://")
	}
	return address, secret, nil
}

func (o *sender) send(ctx context.Context, notices []notices.Notice, now time.Time) error {
	address, secret, err := o.credentials()
	if err != nil {
		return err
	}
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Watchbill"}}
	var body []byte
	switch o.Type {
	case typeEmail:
		return o.sendMail(ctx, address, digestOf(notices))
	case typeSlack:
		body = providers.JSON(slackMessage(digestOf(notices)))
	case typeTeams:
		body = providers.JSON(teamsMessage(digestOf(notices)))
	case typeAlertmanager:
		address, body = address.JoinPath("api/v2/alerts"), providers.JSON(alertsOf(notices, now))
		if secret != "" {
			header.Set("Authorization", "Bearer "+secret)
		}
	case typeWebhook:
		body = providers.JSON(object{"notices": notices})
		stamp, signature := strconv.FormatInt(now.Unix(), 10), hmac.New(sha256.New, []byte(secret))
		signature.Write(append([]byte(stamp+"."), body...))
		header.Set("Watchbill-Timestamp", stamp)
		header.Set("Watchbill-Signature", fmt.Sprintf("sha256=%x", signature.Sum(nil)))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return errors.Unwrap(err) // without the address
	}
	request.Header = header
	answer, err := o.client.Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer answer.Body.Close()
	if answer.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	}
	return nil
}

func (o *sender) sendMail(ctx context.Context, address *url.URL, message digest) error {
	query := address.Query()
	query.Set("from", o.From)
	query.Set("fromname", "Watchbill")
	query.Set("to", strings.Join(o.To, ","))
	if host := address.Hostname(); !query.Has("requirestarttls") && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		query.Set("requirestarttls", "yes")
	}
	address.RawQuery = query.Encode()
	service := &smtp.Service{}
	if err := service.Initialize(address, log.New(io.Discard, "", 0)); err != nil {
		return err
	}
	// The library's timeout covers only the dial, and it writes the subject as it is given.
	sent := make(chan error, 1)
	go func() {
		sent <- service.Send(message.plain(), &shoutrrr.Params{"subject": mime.QEncoding.Encode("utf-8", "[Watchbill] "+message.title)})
	}()
	select {
	case err := <-sent:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
