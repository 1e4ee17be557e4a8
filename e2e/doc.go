// Package e2e tests Watchbill in a real browser. It needs Node, Chromium and `npm ci` in this folder.
package e2e
