package main

import (
	"context"

	"github.com/spf13/cobra"

	"shoal/internal/connect"
	"shoal/stages/decode"
)

// registryFlags are the flags of the commands that decode topics.
type registryFlags struct{ settings connect.Registry }

func (f *registryFlags) register(cmd *cobra.Command) {
	flags, r := cmd.Flags(), &f.settings
	flags.StringVar(&r.URL, "schema-registry", "",
		"`URL` of a Confluent-compatible Schema Registry, for Avro and Protobuf sources")
	flags.StringVar(&r.User, "schema-registry-user", "", "the registry's `USER`, API key or OAuth client id")
	secretFlags(flags, &r.Password, "schema-registry-password", "the registry's password, API secret or client secret")
	secretFlags(flags, &r.Token, "schema-registry-token", "the registry's bearer token")
	flags.StringVar(&r.OAuth.TokenURL, "schema-registry-oauth-token-url", "",
		"`URL` that grants the registry's tokens for client credentials")
	flags.StringSliceVar(&r.OAuth.Scopes, "schema-registry-oauth-scope", nil, "`SCOPE` to ask of that URL")
	flags.StringToStringVar(&r.Headers, "schema-registry-header", nil, "header to send to the registry, as `KEY=VALUE`")
	flags.StringVar(&r.Context, "schema-registry-context", "", "`NAME` of the schema context that holds the records' ids")
	tlsFlags(flags, &r.TLS, "schema-registry-tls", "the registry")
}

// open returns nil if no registry is named.
func (f *registryFlags) open(ctx context.Context) (decode.Registry, error) {
	registry, err := f.settings.Open(ctx)
	return registry, settingAsUsage(err)
}
