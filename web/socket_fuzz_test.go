package web_test

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
)

// FuzzSocket asks for any view and sends any bytes. The socket is refused or ends in order, and shows nothing of another team.
func FuzzSocket(f *testing.F) {
	b := newBoard(f)
	f.Add("/console/board?x=%zz", []byte("\x81\x82\x00\x00\x00\x00{}"))
	f.Add("/board", []byte("\x89\x80\x00\x00\x00\x00\x82\xff\x7f\xff\xff\xff\xff\xff\xff\xff"))
	f.Add("//host/../board", []byte{})
	f.Fuzz(func(t *testing.T, view string, sent []byte) {
		conn, status := b.dial(t, "view="+url.QueryEscape(view), http.Header{"Person": {"ann"}})
		if status >= http.StatusInternalServerError {
			t.Fatal(status)
		}
		if status != http.StatusSwitchingProtocols {
			return
		}
		raw := conn.NetConn().(*net.TCPConn)
		_, _ = raw.Write(sent) // the server may have hung up already
		_ = raw.CloseWrite()
		for {
			_, message, err := conn.ReadMessage()
			if strings.Contains(string(message), "sky") || os.IsTimeout(err) || websocket.IsCloseError(err, websocket.CloseInternalServerErr) {
				t.Fatal(string(message), err)
			}
			if err != nil {
				return
			}
		}
	})
}
