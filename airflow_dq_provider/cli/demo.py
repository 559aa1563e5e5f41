"""`dq demo`."""

import signal
from argparse import Namespace
from contextlib import suppress

from airflow_dq_provider.demo.cluster import running_airflow
from airflow_dq_provider.demo.home import claim_home, require_extra
from airflow_dq_provider.demo.receiver import receiving
from airflow_dq_provider.demo.screen import Screen
from airflow_dq_provider.demo.story import Story


def demo(arguments: Namespace) -> None:
    require_extra()
    # A closed terminal or a `kill` has to stop Airflow too.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    screen = Screen()
    with (
        claim_home(arguments.folder) as home,
        receiving() as receiver,
        running_airflow(home, screen, receiver.url, port=arguments.port, reads_edits=arguments.ui) as cluster,
    ):
        story = Story(home, cluster, receiver, screen)
        story.tell()
        if not arguments.ui:
            story.say_what_next()
            return
        story.leave_a_day_to_release()
        with suppress(KeyboardInterrupt):
            story.invite()
            cluster.serve()
    if arguments.ui:
        screen.say("", "Airflow has stopped.")
