package web

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"example.com/watchbill/handlers"
	"example.com/watchbill/internal/model/fleet"
)

type requestIDKey struct{}

// logRequests gives each request an id and one line. The line names the route and never the
// path or query, which may contain a link's secret. Reads that went well are logged at debug level.
func logRequests(log *slog.Logger) Guard {
	return func(route handlers.Route, next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			began := time.Now()
			id := fleet.NewID()
			ctx := context.WithValue(c.Request().Context(), requestIDKey{}, id)
			c.SetRequest(c.Request().WithContext(ctx))
			c.Response().Header().Set(echo.HeaderXRequestID, id)

			err := next(c)

			status := handlers.StatusOf(c, err)
			level := slog.LevelDebug
			if isWrite(route) || status > http.StatusUnauthorized && status != http.StatusNotFound {
				level = slog.LevelInfo
			}
			if log.Enabled(ctx, level) {
				log.Log(ctx, level, "request", "method", c.Request().Method, "route", route.Path, "object", objectOf(c), "status", status,
					"took", time.Since(began), "actor_id", handlers.Caller(c).ID, "address", handlers.PeerOf(c).Address)
			}
			return err
		}
	}
}

// WithRequestIDs adds the request's id to every line that is logged with a request's context.
func WithRequestIDs(handler slog.Handler) slog.Handler { return requestIDs{handler} }

type requestIDs struct{ slog.Handler }

func (h requestIDs) Handle(ctx context.Context, record slog.Record) error {
	if id, has := ctx.Value(requestIDKey{}).(string); has {
		record = record.Clone()
		record.AddAttrs(slog.String("request_id", id))
	}
	return h.Handler.Handle(ctx, record)
}

func (h requestIDs) WithAttrs(attrs []slog.Attr) slog.Handler {
	return requestIDs{h.Handler.WithAttrs(attrs)}
}

func (h requestIDs) WithGroup(name string) slog.Handler { return requestIDs{h.Handler.WithGroup(name)} }
