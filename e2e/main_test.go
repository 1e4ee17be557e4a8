package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/playwright-community/playwright-go"
)

// maxWait is how long any one condition is waited for.
const maxWait = 2 * time.Minute

var expect = playwright.NewPlaywrightAssertions(float64(maxWait.Milliseconds()))

// What all tests share lives in sharedDir, and is ended by the functions given to atExit.
var (
	sharedDir string
	endings   []func()
	endingsMu sync.Mutex
)

func atExit(end func()) {
	endingsMu.Lock()
	defer endingsMu.Unlock()
	endings = append(endings, end)
}

func TestMain(m *testing.M) {
	var err error
	if sharedDir, err = os.MkdirTemp("", "watchbill-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(sharedDir)
	m.Run()
	for _, end := range slices.Backward(endings) {
		end()
	}
}

var (
	// binary is the program as it is shipped.
	binary = buildOnce("../cmd/watchbill", "WATCHBILL_BINARY")
	// testServer is the same program with a pace that the test chooses.
	testServer = buildOnce("./testserver", "WATCHBILL_TESTSERVER")
)

// buildOnce gives the path of a program, which it builds at first use unless the variable names one.
func buildOnce(pkg, variable string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		if given := os.Getenv(variable); given != "" {
			return given, nil
		}
		path := filepath.Join(sharedDir, filepath.Base(pkg))
		if output, err := exec.Command("go", "build", "-ldflags=-s", "-o", path, pkg).CombinedOutput(); err != nil {
			return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
		}
		return path, nil
	})
}

var browser = sync.OnceValues(func() (playwright.Browser, error) {
	node, err := exec.LookPath("node")
	if err != nil {
		return nil, fmt.Errorf("the browser tests need Node: %w", err)
	}
	chromium, err := findChromium()
	if err != nil {
		return nil, err
	}
	if err := os.Setenv("PLAYWRIGHT_NODEJS_PATH", node); err != nil {
		return nil, err
	}
	driver, err := playwright.Run(&playwright.RunOptions{DriverDirectory: "node_modules"})
	if err != nil {
		return nil, fmt.Errorf("run `npm ci` in e2e first: %w", err)
	}
	atExit(func() { _ = driver.Stop() }) // it ends the browser too
	return driver.Chromium.Launch(playwright.BrowserTypeLaunchOptions{
		ExecutablePath: &chromium,
		Args: []string{
			"--disable-gpu", "--disable-quic", "--disable-background-networking",
			"--disable-component-update", "--disable-sync", "--no-first-run",
		},
	})
})

func findChromium() (string, error) {
	names := []string{os.Getenv("WATCHBILL_CHROMIUM"), "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("the browser tests need one of %v on the PATH, or WATCHBILL_CHROMIUM", names[1:])
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until the condition holds.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(maxWait); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
