package main

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"geosync/internal/sidecar"
)

type runFlags struct {
	cluster, replica, gatewayListen, apiListen, debugListen, logLevel string
}

func newRunCommand(g *globals) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run --cluster C",
		Short: "Run a cluster's sidecar",
		Long: `Run one sidecar of a cluster, until SIGTERM or SIGINT hands over to another.

It starts before or after its broker, its store and its peers, and waits for them.
It reloads the links, their filters, the callers and the other clusters within 10s of a change of the
file, and at once on SIGHUP; a bad file changes nothing. It logs to standard error, as JSON with --output json.

Each flag can also be a variable, such as GEOSYNC_CLUSTER or GEOSYNC_API_LISTEN. The flag wins.`,
		Example: `  geosync run --config geosync.yaml --cluster east
  geosync run --cluster east --replica 1 --gateway-listen 0.0.0.0:2182`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := f.options(g, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			stopProfiles, err := serveProfiles(f.debugListen, options.Logger)
			if err != nil {
				return err
			}
			defer stopProfiles()
			reloads := make(chan os.Signal, 1)
			signal.Notify(reloads, syscall.SIGHUP)
			defer signal.Stop(reloads)
			options.Reloads = reloads
			options.File = g.configFile()
			if err := f.listen(&options); err != nil {
				return err
			}
			return sidecar.Run(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "the `NAME` of this sidecar's cluster")
	flags.StringVar(&f.replica, "replica", "0", "this sidecar's place `N` in the cluster's gateway and api lists, from 0, or auto for the number that ends the host's name")
	flags.StringVar(&f.gatewayListen, "gateway-listen", "", "bind the gateway to `HOST:PORT` (default its address in the file)")
	flags.StringVar(&f.apiListen, "api-listen", "", "bind the API to `HOST:PORT` (default its address in the file)")
	flags.StringVar(&f.logLevel, "log-level", "info", "the least `LEVEL` to log: debug, info, warn or error")
	flags.StringVar(&f.debugListen, "debug-listen", "", "serve Go's profiles on the loopback address `IP:PORT`")
	flags.Lookup("debug-listen").Hidden = true
	return annotate(cmd, takesEnvironment)
}

func (f *runFlags) options(g *globals, logs io.Writer) (o sidecar.Options, err error) {
	o.Config, o.Source, err = g.loadConfig()
	if err != nil {
		return o, err
	}
	o.Cluster, err = findCluster(o.Config, f.cluster)
	if err != nil {
		return o, err
	}
	host, _ := os.Hostname() // with none, auto says so
	o.Replica, err = parseReplica(f.replica, host)
	if err != nil {
		return o, err
	}
	if n := len(o.Cluster.APIs); o.Replica < 0 || o.Replica >= n {
		return o, usageErrorf("--replica %d is out of range: cluster %s lists %s, and replicas count from 0",
			o.Replica, o.Cluster.Name, count(n, "sidecar"))
	}
	if f.gatewayListen != "" && len(o.Cluster.Gateways) == 0 {
		return o, usageErrorf("--gateway-listen needs a gateway for cluster %s in the file", o.Cluster.Name)
	}
	for _, address := range []string{f.gatewayListen, f.apiListen} {
		if _, _, err := net.SplitHostPort(address); address != "" && err != nil {
			return o, usageErrorf("cannot listen on %q; write it as HOST:PORT or :PORT", address)
		}
	}
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return o, usageErrorf("unknown --log-level %q; use debug, info, warn or error", f.logLevel)
	}
	var handler slog.Handler = slog.NewTextHandler(logs, &slog.HandlerOptions{Level: level})
	if g.json() {
		handler = slog.NewJSONHandler(logs, &slog.HandlerOptions{Level: level})
	}
	o.Version = buildVersion()
	o.Logger = slog.New(handler).With("cluster", o.Cluster.Name, "replica", o.Replica)
	return o, nil
}

func (f *runFlags) listen(o *sidecar.Options) (err error) {
	_, address, _ := strings.Cut(o.Cluster.APIs[o.Replica], "://")
	o.API, err = listen("api", f.apiListen, address)
	if err != nil {
		return err
	}
	gateway := "none"
	if len(o.Cluster.Gateways) > 0 {
		o.Gateway, err = listen("gateway", f.gatewayListen, o.Cluster.Gateways[o.Replica])
		if err != nil {
			o.API.Close()
			return err
		}
		gateway = o.Gateway.Addr().String()
	}
	o.Logger.Info("listening", "version", o.Version, "api", o.API.Addr().String(), "gateway", gateway)
	return nil
}

func listen(part, override, address string) (net.Listener, error) {
	if override != "" {
		address = override
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot bind the %s: %w; --%s-listen chooses another address", part, err, part)
	}
	return listener, nil
}
