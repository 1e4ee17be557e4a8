// Package pubsub describes the events that say what has changed.
package pubsub
