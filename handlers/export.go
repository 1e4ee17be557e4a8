package handlers

import (
	"encoding/csv"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/internal/model/lists"
)

// Column is one column of an export.
type Column[T any] struct {
	Title string
	Text  func(T) string
}

// ExportCSV sends every page of a list as a file that spreadsheets open as text, holding one page in memory at a time.
func ExportCSV[T any](c echo.Context, name string, columns []Column[T], list func(lists.Paging) (lists.Page[T], error)) error {
	page, err := list(lists.Paging{Limit: lists.MaxPageSize, Uncounted: true})
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderContentType, "text/csv; charset=utf-8")
	c.Response().Header().Set(echo.HeaderContentDisposition, `attachment; filename="`+name+`.csv"`)
	_, _ = c.Response().Write([]byte("\ufeff")) // without it, Excel reads the file in a local code page
	file := csv.NewWriter(c.Response())
	record := make([]string, len(columns))
	for i, column := range columns {
		record[i] = column.Title
	}
	_ = file.Write(record) // Error reports it
	for {
		for _, item := range page.Items {
			for i, column := range columns {
				record[i] = asText(column.Text(item))
			}
			_ = file.Write(record)
		}
		if file.Flush(); page.Next == "" || file.Error() != nil {
			return file.Error()
		}
		if page, err = list(lists.Paging{Cursor: page.Next, Limit: lists.MaxPageSize, Uncounted: true}); err != nil {
			LogFailure(c.Request().Context(), "export", err)
			panic(http.ErrAbortHandler) // breaks the download, so that half a list cannot pass for all of it
		}
	}
}

// OnePage offers a list that is in memory already to ExportCSV.
func OnePage[T any](items []T, err error) func(lists.Paging) (lists.Page[T], error) {
	return func(lists.Paging) (lists.Page[T], error) { return lists.Page[T]{Items: items}, err }
}

// asText keeps a spreadsheet from taking a cell for a formula.
func asText(cell string) string {
	if start := strings.TrimSpace(cell); strings.IndexAny(start, "=+-@＝＋－＠") == 0 {
		return "'" + cell
	}
	return cell
}

// ExportTime writes a time for an export; the zero time is an empty cell.
func ExportTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
