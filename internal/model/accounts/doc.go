// Package accounts describes people, service accounts and their credentials.
package accounts
