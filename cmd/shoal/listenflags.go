package main

import (
	"net"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"shoal/internal/connect"
	"shoal/internal/web"
)

// listenFlags say where `run` and `demo` serve the API and the dashboard.
type listenFlags struct {
	address string
	token   connect.Secret
}

func (f *listenFlags) register(cmd *cobra.Command) {
	cmd.Flags().
		StringVar(&f.address, "listen", web.DefaultAddress, "serve the API, dashboard and metrics on this `ADDR`, or off")
	secretFlags(cmd.Flags(), &f.token, "token", "the bearer token that HTTP requests need beyond loopback")
}

// listen returns nil for `off`. An address that was asked for must bind. The default
// gives way to a free port, so that several processes can share a machine.
func (f *listenFlags) listen(cmd *cobra.Command, log *zap.Logger) (*web.Server, error) {
	if f.address == "off" {
		return nil, nil
	}
	if _, port, err := net.SplitHostPort(f.address); err != nil || port == "" {
		return nil, usagef("--listen takes HOST:PORT, :PORT or off, not %q", f.address)
	}
	token, err := f.token.Read("--token")
	if err != nil {
		return nil, settingAsUsage(err)
	}
	server, err := web.Listen(f.address, token)
	if web.Taken(err) && !cmd.Flags().Changed("listen") {
		log.Info(f.address + " is taken, so HTTP is on a free port")
		return web.Listen("127.0.0.1:0", token)
	}
	return server, err
}
