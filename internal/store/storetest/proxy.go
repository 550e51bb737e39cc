package storetest

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Proxy forwards TCP connections to a server, and can simulate an outage. It shares no channel with its caller, so a
// synctest bubble may use a Proxy that was created outside it.
type Proxy struct {
	// URL is the server's URL with the proxy's address.
	URL string

	mutex          sync.Mutex
	isDisconnected bool
	clients        []net.Conn
}

// NewProxy listens on loopback until the test ends.
func NewProxy(t testing.TB, serverURL string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := parseURL(t, serverURL)
	target := address.Host
	address.Host = listener.Addr().String()
	proxy := &Proxy{URL: address.String()}
	t.Cleanup(func() {
		listener.Close()
		proxy.Disconnect()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go proxy.forward(client, target)
		}
	}()
	return proxy
}

func (p *Proxy) registerClient(client net.Conn) (isAccepted bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.clients = append(p.clients, client)
	return !p.isDisconnected
}

func (p *Proxy) forward(client net.Conn, target string) {
	defer client.Close()
	if !p.registerClient(client) {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}

// Disconnect closes every connection, and each new one until Reconnect is called.
func (p *Proxy) Disconnect() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, client := range p.clients {
		client.Close()
	}
	p.isDisconnected, p.clients = true, nil
}

// Reconnect accepts connections again.
func (p *Proxy) Reconnect() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.isDisconnected = false
}
