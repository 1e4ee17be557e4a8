package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/playwright-community/playwright-go"
)

const (
	walkerLogin    = "walker"
	walkerPassword = "a password that is never kept"
)

// formTrial takes one form through what befalls forms.
type formTrial struct {
	t             *testing.T
	first, second *Page
	path          string
	target        map[string]any
	// kept is what the first person has typed, and must not lose.
	kept map[string]any
}

func newFormTrial(t *testing.T, w *formWalker, form foundForm) *formTrial {
	return &formTrial{
		t: t, first: &Page{w.first.Page, t, w.app}, second: &Page{w.second.Page, t, w.app},
		path: strings.TrimPrefix(form.Page, w.app.URL), target: map[string]any{"action": form.Action, "name": form.Name},
	}
}

// run returns the address at which the form ended.
func (f *formTrial) run() string {
	p := f.first
	p.Open(f.path)
	f.kept = f.fill(p, 0)
	if p.Eval(`(target) => everyForm.lacksCancel(target)`, f.target) == true {
		f.t.Error("its popover has no Cancel")
	}
	if len(f.kept) > 0 {
		p.mustLoad(p.Reload())
		f.awaitKept("a reload")
	}
	f.loseTheRequest()
	f.loseTheSession()

	f.second.Open(f.path)
	isShared := f.second.Eval(`(target) => everyForm.reveal(target)`, f.target) == true
	if isShared {
		f.fill(f.second, 1)
	}
	f.fill(p, 0)
	button, err := p.EvaluateHandle(`(target) => everyForm.find(target)`, f.target)
	p.Must(err)
	click := func() error { return button.AsElement().Click() } //nolint:staticcheck // no selector names it
	isTaken := p.sendTwice(click) < http.StatusBadRequest
	landing := p.URL()
	p.mustLoad(p.GoBack())
	if isTaken && p.Eval(`Boolean(document.querySelector(".restored"))`) == true {
		f.t.Error("what was sent comes back as not sent")
	}
	if isShared {
		f.sendAfterTheOther(isTaken)
	}
	return landing
}

func (f *formTrial) fill(p *Page, person int) map[string]any {
	f.t.Helper()
	p.settle()
	if p.Eval(`(target) => everyForm.reveal(target)`, f.target) != true {
		f.t.Fatalf("%s has lost the form", p.Path())
	}
	how := map[string]any{"target": f.target, "person": person, "password": walkerPassword}
	kept, _ := p.Eval(`(how) => everyForm.fill(how)`, how).(map[string]any)
	return kept
}

func (f *formTrial) awaitKept(after string) {
	f.t.Helper()
	f.first.settle()
	how := map[string]any{"target": f.target, "kept": f.kept, "password": walkerPassword}
	fault := f.first.Eval(`(how) => everyForm.fault(how)`, how)
	if fault != "" {
		f.t.Errorf("after %s, at %s: %s", after, f.first.Path(), fault)
	}
}

// navigate does something that loads another page, waits for that page, and returns the answer that brought it.
func (p *Page) navigate(act func() error) (playwright.Response, error) {
	var landing playwright.Response
	_, err := p.ExpectEvent("load", func() error {
		answer, err := p.ExpectEvent("response", act, playwright.PageExpectEventOptions{Predicate: isLanding})
		landing, _ = answer.(playwright.Response)
		return err
	})
	return landing, err
}

func isLanding(answer playwright.Response) bool {
	return answer.Request().IsNavigationRequest() && answer.Status()/100 != 3
}

// send does not wait until the button takes a click, which would add a second to each step.
func (f *formTrial) send(p *Page) (playwright.Response, error) {
	return p.navigate(func() error {
		_, err := p.Evaluate(`(target) => everyForm.send(target)`, f.target)
		return err
	})
}

func (f *formTrial) loseTheRequest() {
	p := f.first
	f.fill(p, 0)
	p.Must(p.Context().SetOffline(true))
	p.Eval(`(target) => everyForm.send(target)`, f.target)
	eventually(f.t, "the browser shows its error page", func() bool { return strings.HasPrefix(p.URL(), "chrome-error:") })
	p.Must(p.Context().SetOffline(false))
	p.mustLoad(p.GoBack())
	// The error page takes the form's place in the history if both have the same address.
	if p.Path() != f.path {
		p.Open(f.path)
	}
	f.awaitKept("a failed request and Back")
}

func (f *formTrial) loseTheSession() {
	p := f.first
	f.fill(p, 0)
	p.Must(p.Context().ClearCookies())
	p.mustLoad(f.send(p))
	p.Sees("nothing was done")
	p.signInAsWalker()
	f.awaitKept("signing in again")
}

func (p *Page) signInAsWalker() {
	p.Eval(`() => document.querySelector("details")?.setAttribute("open", "")`)
	p.Must(p.Label("Login").Fill(walkerLogin))
	p.Must(p.Label("Password").Fill(walkerPassword))
	p.mustLoad(p.navigate(func() error { return p.Label("Password").Press("Enter") }))
}

// sendAfterTheOther sends the second person's form, which was opened before the first person's was sent.
func (f *formTrial) sendAfterTheOther(wasTaken bool) {
	p := f.second
	isOutOfDate := wasTaken && p.Eval(`(target) => everyForm.isOutOfDate(target)`, f.target) == true
	status := p.mustLoad(f.send(p))
	if !isOutOfDate {
		return
	}
	refusal, _ := p.Eval(`[...document.querySelectorAll("main [role=alert]")].map((alert) => alert.textContent).join()`).(string)
	if status != http.StatusConflict || !strings.Contains(refusal, walkerLogin) {
		f.t.Errorf("a form that was out of date gave %d and %q, which should name who came first", status, refusal)
	}
}

// mustLoad stops the test unless a navigation has ended on a page that was fetched with GET, and returns its status.
func (p *Page) mustLoad(answer playwright.Response, err error) int {
	p.t.Helper()
	p.Must(err)
	if answer == nil {
		return 0
	}
	if answer.Request().Method() != http.MethodGet || answer.Status() == http.StatusInternalServerError {
		p.t.Fatalf("%s is the answer %d to a %s", p.Path(), answer.Status(), answer.Request().Method())
	}
	return answer.Status()
}

// sendTwice clicks a button and repeats its request, as the second click of a double click would, and then reloads.
// It returns the status of the page that the form led to.
func (p *Page) sendTwice(click func() error) int {
	p.t.Helper()
	landing, err := p.navigate(click)
	status := p.mustLoad(landing, err)
	post := landing.Request()
	for post.RedirectedFrom() != nil {
		post = post.RedirectedFrom()
	}
	answer, err := post.Response()
	p.Must(err)
	body, err := post.PostData()
	p.Must(err)
	headers := post.Headers()
	// An upload changes nothing, and the browser does not give its body away.
	if strings.HasPrefix(headers["content-type"], "multipart/") {
		p.mustLoad(p.Reload())
		return status
	}
	count := func() int {
		return p.Eval(`document.querySelector("main").textContent.split("first-").length - 1`).(int)
	}
	p.settle()
	before := count()
	again, err := p.Request().Post(post.URL(), playwright.APIRequestContextPostOptions{
		Data: body, MaxRedirects: new(0), Headers: map[string]string{"content-type": headers["content-type"], "accept": "text/html"},
	})
	p.Must(err)
	if first, second := answer.Headers()["location"], again.Headers()["location"]; first != second {
		p.t.Errorf("one click leads to %s, and a second to %s", first, second)
	}
	p.mustLoad(p.Reload())
	p.settle()
	if after := count(); after > before {
		p.t.Errorf("what was typed stands on %s %d times after one click, and %d times after two", p.Path(), before, after)
	}
	return status
}
