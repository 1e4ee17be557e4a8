package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/watchbill/internal/platform/disk"
	"example.com/watchbill/providers/sample"
)

// reportKind tells an earlier report from any other file.
const reportKind = "watchbill check report"

// largestReport is far above any real one, and spares reading a file that cannot be one.
const largestReport = 16 << 20

// report is what check --report writes. Nothing in it comes from the config or from an answer's values.
type report struct {
	Kind        string             `json:"kind"`
	Version     string             `json:"version"`
	Connections []connectionReport `json:"connections"`
}

type connectionReport struct {
	Provider string          `json:"provider"`
	Calls    []sample.Result `json:"calls"`
}

// reportFile is where a report goes.
type reportFile struct {
	path     string
	isStdout bool
}

// newReportFile refuses a name that cannot take the report, before any call is made.
func newReportFile(name string) (*reportFile, error) {
	if strings.TrimSpace(name) == "" {
		return nil, errors.New("--report needs a file's name, or - for standard output")
	}
	if name == "-" || isStdout(name) {
		return &reportFile{path: name, isStdout: true}, nil
	}
	// A shell leaves the tilde of --report=~/FILE as it is.
	if first, _, _ := strings.Cut(name, "/"); first == "~" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("--report: %w", err)
		}
		name = home + name[len(first):]
	}
	file := &reportFile{path: name}
	target, isStream, err := file.target()
	if err == nil && !isStream {
		err = checkWritable(filepath.Dir(target))
	}
	if err != nil {
		return nil, fmt.Errorf("--report: %w", err)
	}
	return file, nil
}

func isStdout(name string) bool {
	named, namedErr := os.Stat(name)
	stdout, stdoutErr := os.Stdout.Stat()
	return namedErr == nil && stdoutErr == nil && os.SameFile(named, stdout)
}

func checkWritable(folder string) error {
	probe, err := os.CreateTemp(folder, ".partial-*")
	if err != nil {
		return fmt.Errorf("nothing can be written in the folder %s: %w", folder, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// target follows links to the file to make or replace. A stream is a pipe or a terminal, which holds nothing to lose.
func (f *reportFile) target() (path string, isStream bool, err error) {
	info, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Lstat(f.path); err == nil {
			return "", false, fmt.Errorf("%s is a link to nothing", f.path)
		}
		return f.path, false, nil
	case err != nil:
		return "", false, err
	case info.IsDir():
		return "", false, fmt.Errorf("%s is a folder; name a file, such as %s", f.path, filepath.Join(f.path, "report.json"))
	case info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0:
		return f.path, true, nil
	case !info.Mode().IsRegular() || info.Size() > largestReport || !isReport(f.path):
		return "", false, fmt.Errorf("%s exists and is not an earlier report, so it is kept; name another file", f.path)
	}
	path, err = filepath.EvalSymlinks(f.path)
	return path, false, err
}

// isReport takes only what encodes again as it stands, so a report that someone has added notes to is kept too.
func isReport(path string) bool {
	content, err := os.ReadFile(path)
	var earlier report
	if err != nil || json.Unmarshal(content, &earlier) != nil {
		return false
	}
	again, err := earlier.encode()
	return err == nil && earlier.Kind == reportKind && string(again) == string(content)
}

func (r report) encode() ([]byte, error) {
	content, err := json.MarshalIndent(r, "", "  ")
	return append(content, '\n'), err
}

func (f *reportFile) write(connections []connectionReport) error {
	content, err := report{Kind: reportKind, Version: version(), Connections: connections}.encode()
	if err != nil {
		return err
	}
	if f.isStdout {
		_, err := os.Stdout.Write(content)
		return err
	}
	// The checks take a while, in which a file may have appeared.
	target, isStream, err := f.target()
	switch {
	case err != nil:
		return err
	case isStream:
		return os.WriteFile(target, content, 0o600)
	}
	return disk.Write(target, content)
}
