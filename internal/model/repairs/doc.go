// Package repairs describes repairs, their policy and their guardrails.
package repairs
