package backend

import (
	"context"
	"net"
	"time"
)

// DialTimeout limits the time to open a connection.
const DialTimeout = 5 * time.Second

// IdleTimeout closes a connection on which nothing has been read or written for this long.
const IdleTimeout = time.Minute

// DialWithIdleTimeout returns a connection that closes after IdleTimeout, so that a hung server cannot block callers
// indefinitely.
func DialWithIdleTimeout(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: DialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return idleTimeoutConn{Conn: conn, idleTimer: time.AfterFunc(IdleTimeout, func() { conn.Close() })}, nil
}

type idleTimeoutConn struct {
	net.Conn
	idleTimer *time.Timer
}

func (c idleTimeoutConn) Read(p []byte) (int, error) {
	c.idleTimer.Reset(IdleTimeout)
	return c.Conn.Read(p)
}

func (c idleTimeoutConn) Write(p []byte) (int, error) {
	c.idleTimer.Reset(IdleTimeout)
	return c.Conn.Write(p)
}
