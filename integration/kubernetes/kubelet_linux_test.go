//go:build integration && slow

package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"geosync/integration/internal/lab"
	"geosync/internal/wait"
)

const kubeletPoll = 500 * time.Millisecond

// kubelet runs the pods of one plane. A pod's name always gets the same address.
type kubelet struct {
	*plane
	t         *testing.T
	lab       *lab.Lab
	name      string
	image     image
	hosts     string            // a file
	addresses map[string]string // by pod

	mu      sync.Mutex
	running map[string]*runningPod // by name
	starts  int
	turn    int
}

type runningPod struct {
	pod
	container
	address, dir string
	process      *lab.Process
	files        map[string]string
	isLive       bool
	isReady      bool // guarded by the kubelet's mutex
}

func (k *kubelet) start() {
	// A runtime makes these.
	lab.Must(k.t, errors.Join(os.MkdirAll(k.image.root+"/proc", 0o755), os.WriteFile(k.image.root+"/etc/hosts", nil, 0o644)))
	var workers sync.WaitGroup
	k.t.Cleanup(workers.Wait)
	ctx := k.t.Context()
	for name := range k.addresses {
		workers.Go(func() {
			for wait.Sleep(ctx, kubeletPoll) {
				var p pod
				if k.call(ctx, http.MethodGet, inNamespace+"/pods/"+name, nil, &p) != nil {
					continue // there is none just now
				}
				if err := k.runPod(ctx, p); err != nil && ctx.Err() == nil {
					k.t.Errorf("%s of %s: %v", name, k.name, err)
					return
				}
			}
		})
	}
}

// runPod returns once the pod is gone.
func (k *kubelet) runPod(ctx context.Context, p pod) error {
	path := inNamespace + "/pods/" + p.Metadata.Name
	r := &runningPod{pod: p, container: p.Spec.Containers[0], address: k.addresses[p.Metadata.Name], dir: filepath.Join(k.lab.Dir(), p.Metadata.UID)}
	if !strings.HasSuffix(r.Image, ":"+k.image.tag) {
		return fmt.Errorf("it wants the image %s, and the built one has the tag %s", r.Image, k.image.tag)
	}
	binding := map[string]any{"metadata": map[string]any{"name": p.Metadata.Name}, "target": map[string]any{"name": "node"}}
	if err := errors.Join(k.call(ctx, http.MethodPost, path+"/binding", binding, nil), os.Mkdir(r.dir, 0o755)); err != nil {
		return err
	}
	if err := lab.Until(ctx, commandTimeout, "its secrets", func(ctx context.Context) error { return k.mount(ctx, r) }); err != nil {
		return err
	}
	k.mu.Lock()
	k.starts++
	r.process = k.lab.NewProcess(fmt.Sprintf("%s-%s-start-%d", k.name, p.Metadata.Name, k.starts), func() (*exec.Cmd, error) {
		line := k.sandbox(r, slices.Concat(k.image.Entrypoint, r.Args))
		return exec.Command(line[0], line[1:]...), nil
	})
	k.running[p.Metadata.Name] = r
	k.mu.Unlock()
	err := r.process.Start()
	for ; err == nil && p.Metadata.DeletionTimestamp == nil; wait.Sleep(ctx, kubeletPoll) {
		err = errors.Join(k.mount(ctx, r), k.probe(ctx, r), k.call(ctx, http.MethodGet, path, nil, &p))
	}
	if err == nil {
		err = k.stop(ctx, r)
	}
	if err != nil {
		return err
	}
	return k.call(ctx, http.MethodDelete, path+"?gracePeriodSeconds=0", nil, nil)
}

func (k *kubelet) mount(ctx context.Context, r *runningPod) error {
	files, err := k.contents(ctx, r.Spec.Volumes[0])
	if err != nil || maps.Equal(files, r.files) {
		return err
	}
	r.files = files
	return project(r.dir, files, r.Spec.Volumes[0].Projected.DefaultMode)
}

// sandbox returns the line that runs a program in a pod: read-only, with no capability, and as its user.
func (k *kubelet) sandbox(r *runningPod, program []string) []string {
	user := r.Spec.SecurityContext
	line := strings.Fields(fmt.Sprintf(`ip netns exec %s bwrap --die-with-parent --unshare-user --uid %d --gid %d --cap-drop ALL --unshare-pid --as-pid-1
		--unshare-uts --hostname %s --ro-bind %s / --proc /proc --ro-bind %s /etc/hosts --ro-bind %s %s --clearenv`,
		r.address, user.RunAsUser, user.RunAsGroup, r.Spec.Hostname, k.image.root, k.hosts, r.dir, r.VolumeMounts[0].MountPath))
	for _, variable := range k.image.Env {
		name, value, _ := strings.Cut(variable, "=")
		line = append(line, "--setenv", name, value)
	}
	for _, variable := range r.Env {
		line = append(line, "--setenv", variable.Name, variable.Value)
	}
	return append(line, program...)
}

// probe is stricter than a kubelet: once a pod has been live or ready, it must stay so.
func (k *kubelet) probe(ctx context.Context, r *runningPod) error {
	if !r.process.Running() {
		return fmt.Errorf("it has exited: %s", r.process.Tail())
	}
	dead := r.ask(ctx, r.address, r.LivenessProbe)
	if r.isLive && dead != nil {
		return dead
	}
	r.isLive = dead == nil
	unready := r.ask(ctx, r.address, r.ReadinessProbe)
	if r.isReady {
		return unready
	}
	if unready != nil {
		return nil
	}
	k.setReady(r, true)
	ready := map[string]any{"type": "Ready", "status": "True", "lastTransitionTime": time.Now().Format(time.RFC3339)}
	patch := map[string]any{"status": map[string]any{"phase": "Running", "conditions": []any{ready}}}
	return k.call(ctx, http.MethodPatch, inNamespace+"/pods/"+r.Metadata.Name+"/status", patch, nil)
}

func (k *kubelet) setReady(r *runningPod, isReady bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r.isReady = isReady
}

func (k *kubelet) stop(ctx context.Context, r *runningPod) error {
	k.setReady(r, false)
	ctx, cancel := context.WithTimeout(ctx, time.Duration(r.Spec.TerminationGracePeriodSeconds)*time.Second)
	defer cancel()
	wait.Sleep(ctx, time.Duration(r.Lifecycle.PreStop.Sleep.Seconds)*time.Second)
	child, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", r.process.PID())) // bwrap passes on no signal
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(child)))
	if err != nil {
		return err
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
		return err
	}
	if status, err := r.process.Wait(ctx); err != nil || status != 0 {
		return errors.Join(err, fmt.Errorf("it has stopped with the status %d", status))
	}
	return nil
}

func (k *kubelet) pod(name string) *runningPod {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.running[name]
}

func (k *kubelet) started() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.starts
}

// dialReady takes the ready pods in turns.
func (k *kubelet) dialReady() (net.Conn, error) {
	var ready []string
	k.mu.Lock()
	for _, name := range slices.Sorted(maps.Keys(k.running)) {
		if r := k.running[name]; r.isReady {
			ready = append(ready, r.address)
		}
	}
	k.turn++
	turn := k.turn
	k.mu.Unlock()
	if len(ready) == 0 {
		return nil, errors.New("no pod is ready")
	}
	return net.Dial("tcp", ready[turn%len(ready)]+":7070")
}
