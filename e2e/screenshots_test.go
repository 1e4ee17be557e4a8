package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/playwright-community/playwright-go"
)

// TestScreenshots writes the manual's pictures of the demo into the folder named by WATCHBILL_SCREENSHOTS.
func TestScreenshots(t *testing.T) {
	dir := os.Getenv("WATCHBILL_SCREENSHOTS")
	if dir == "" {
		t.Skip("WATCHBILL_SCREENSHOTS names no folder")
	}
	check(t, os.MkdirAll(dir, 0o750))
	app := SharedDemo(t)
	save := func(p *Page, name string) {
		p.AwaitLive()
		p.Must(p.Mouse().Move(0, 0))
		p.Eval(`scrollTo(0, 0)`)
		_, err := p.Screenshot(playwright.PageScreenshotOptions{Path: new(filepath.Join(dir, name+".png"))})
		p.Must(err)
	}
	operator := app.As(t, "operator")
	save(operator, "overview")
	operator.Must(operator.Locator("#waiting li a").First().Click())
	operator.AwaitState("Pending approval")
	save(operator, "approval")
	request := operator.Path()
	operator.Open("/clusters/" + app.Cluster(t, "admin", "provider=capi&sort=health").ID)
	save(operator, "cluster")

	operator.Open("/form?action=databases::create:::payments")
	operator.Set("/name", "payments-refunds")
	operator.Set("/engine", "MySQL")
	save(operator, "create")

	operator.Must(operator.EmulateMedia(playwright.PageEmulateMediaOptions{ColorScheme: playwright.ColorSchemeDark}))
	operator.Open("/clusters?sort=health")
	save(operator, "clusters-dark")
	operator.Must(operator.SetViewportSize(390, 844))
	operator.Open(request)
	save(operator, "approval-phone")
}
