"""Connections to a store on a server."""

import socket
from contextlib import closing

import pytest

from airflow_dq_provider.model.errors import StoreError
from airflow_dq_provider.store.database import Store
from tests.gates import empty_store_url
from tests.servers.proxy import Proxy

pytestmark = pytest.mark.engine


def test_both_ends_probe_a_quiet_connection_to_postgres(request):
    with closing(Store(empty_store_url("postgres", request))) as store, store.read() as connection:
        assert connection.exec_driver_sql("SHOW tcp_keepalives_idle").scalar() == "30"
        with socket.fromfd(connection.connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as line:
            assert line.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == 30


def test_a_mysql_store_that_hangs_is_given_up(request, monkeypatch):
    monkeypatch.setattr("airflow_dq_provider.store.database._SILENCE_SECONDS", 1)
    url = "mariadb://" + empty_store_url("mysql", request).partition("://")[2]
    with Proxy(url) as proxy, closing(Store(proxy.url)) as store:
        proxy.hang()
        with pytest.raises(StoreError, match="timed out"), store.read():
            pass
