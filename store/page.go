package store

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/watchbill/internal/model/apperr"
	"example.com/watchbill/internal/model/lists"
)

// listing is a query that is paged by position, so that rows coming and going
// neither repeat nor skip one, and a deep page costs what the first does.
type listing[T any] struct {
	columns, from string
	where         *where
	// order lists the columns that give each row a unique place.
	order      []string
	descending bool
	read       func(scanner) (T, error)
}

// cursor is the place of the row that a page starts after, or ends before.
type cursor struct {
	Place    []any `json:"p"`
	Backward bool  `json:"b,omitempty"`
}

func (c cursor) String() string { return base64.RawURLEncoding.EncodeToString([]byte(toJSON(c))) }

func parseCursor(text string, columns int) (c cursor, err error) {
	if text == "" {
		return c, nil
	}
	invalid := apperr.Invalidf("/cursor", "This cursor does not belong to this list. Start again from the first page.")
	decoded, err := base64.RawURLEncoding.DecodeString(text)
	decoder := json.NewDecoder(strings.NewReader(string(decoded)))
	decoder.UseNumber()
	if err != nil || decoder.Decode(&c) != nil || len(c.Place) != columns {
		return c, invalid
	}
	for i, part := range c.Place {
		switch part := part.(type) {
		case string:
		case json.Number:
			if c.Place[i], err = part.Int64(); err != nil {
				return c, invalid
			}
		default:
			return c, invalid
		}
	}
	return c, nil
}

// page reads one page. Total is left to the caller, unless this page is the whole list.
func (l listing[T]) page(ctx context.Context, c conn, paging lists.Paging) (page lists.Page[T], err error) {
	from, err := parseCursor(paging.Cursor, len(l.order))
	if err != nil {
		return page, err
	}
	limit := paging.Size()
	query, args := l.query(from, limit+1)

	var places [][]any
	page.Items, err = all(ctx, c, func(scan scanner) (T, error) {
		return l.read(func(dest ...any) error {
			place := make([]any, len(l.order))
			for i := range place {
				dest = append(dest, &place[i])
			}
			places = append(places, place)
			return scan(dest...)
		})
	}, query, args...)
	if err != nil || len(places) == 0 {
		return page, err
	}

	hasNext, hasPrevious := len(places) > limit, from.Place != nil
	size := min(len(places), limit)
	page.Items, places = page.Items[:size], places[:size]
	if from.Backward {
		slices.Reverse(page.Items)
		slices.Reverse(places)
		hasNext, hasPrevious = hasPrevious, hasNext
	}
	if hasNext {
		page.Next = cursor{Place: places[size-1]}.String()
	}
	if hasPrevious {
		page.Previous = cursor{Place: places[0], Backward: true}.String()
	}
	if !hasNext && !hasPrevious {
		page.Total = size
	}
	return page, nil
}

func (l listing[T]) query(from cursor, limit int) (string, []any) {
	direction, beyond := "", ">"
	if l.descending != from.Backward {
		direction, beyond = " DESC", "<"
	}
	order := strings.Join(l.order, ", ")
	w := &where{conditions: slices.Clone(l.where.conditions), args: slices.Clone(l.where.args)}
	if from.Place != nil {
		w.and(fmt.Sprintf("(%s) %s (?%s)", order, beyond, strings.Repeat(",?", len(l.order)-1)), from.Place...)
	}
	return fmt.Sprintf("SELECT %s, %s FROM %s%s ORDER BY %s%s LIMIT %d",
		l.columns, order, l.from, w, strings.Join(l.order, direction+", "), direction, limit), w.args
}

// maxCount bounds the cost of counting a search through history.
const maxCount = 1000

// countUpToMax sets the page's total, or marks it as more than maxCount.
func (l listing[T]) countUpToMax(ctx context.Context, c conn, page *lists.Page[T]) (err error) {
	query := fmt.Sprintf("SELECT count(*) FROM (SELECT 1 FROM %s%s LIMIT %d)", l.from, l.where, maxCount+1)
	page.Total, err = one(ctx, c, column[int], query, l.where.args...)
	page.Total, page.TotalIsFloor = min(page.Total, maxCount), page.Total > maxCount
	return err
}
