"""A Soda Core contract."""

from soda_core.contracts import verify_contract_locally

from benchmarks.peers.contestants.soda_files import write_files
from benchmarks.peers.rules import AT


def prepare(job):
    data_source, contract = map(str, write_files(job))

    def validate():
        session = verify_contract_locally(
            data_source_file_path=data_source, contract_file_path=contract, data_timestamp=f"{AT.isoformat()}+00:00"
        )
        if session.has_errors:
            raise RuntimeError(session.get_errors_str())
        [verified] = session.contract_verification_results
        return {
            result.check.name: (result.is_passed, None if "freshness" in result.check.name else result.threshold_value)
            for result in verified.check_results
        }

    return validate
