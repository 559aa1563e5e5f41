import socket
import sys

import pytest

from tests.servers.process import HOST, free_port


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can hold a port for a server")
def test_a_free_port_is_held_for_its_server_and_refuses_until_that_listens():
    address = (HOST, free_port())
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind(address)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(address)
    with socket.create_server(address), socket.create_connection(address) as client:
        assert client.getpeername() == address
