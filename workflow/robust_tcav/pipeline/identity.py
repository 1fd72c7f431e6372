"""A model is known by the content of its files, wherever they lie, and by what loading it reads and produces."""

import os
import subprocess
import sys
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

from robust_tcav.backends.fingerprint import Fingerprint
from robust_tcav.backends.hub_files import current_commit
from robust_tcav.backends.identity import ModelFiles, contents_of
from robust_tcav.backends.request import ModelRequest
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.checksums import verify_checksum, write_with_checksum
from robust_tcav.core.files import digest_of, read_json, write_json
from robust_tcav.core.messages import PREFIX, StudyError
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import code_digest
from robust_tcav.pipeline.jobs import Job, slug
from robust_tcav.store.rounding import EXACT

TRAINING_SALT = "4d089a955780a63d17be0af873f700eb2526ac53896ccb7cf62025677aa78af0"


class ModelIdentity:
    """Unless it `renews` the model's fingerprint, it takes that of the last run, as a cluster's node must."""

    def __init__(
        self, name: str, spec: NetworkSpec, training: Job | None = None, bits: int = EXACT, renews: bool = True
    ) -> None:
        self._name = name
        self._training = training
        self._bits = bits
        self._renews = renews
        self._spec = NetworkSpec.model_validate(spec.model_dump(include=set(NetworkSpec.model_fields)))
        cache = paths.digest_cache()  # a data folder that cannot work is no model's fault
        try:
            self._contents = {file: contents_of(file, cache) for file in spec.local_files().values()}
        except StudyError as error:
            raise StudyError(f"models.{name}: {error}") from None
        places = [os.path.relpath(file) for file in self._contents]  # two copies of a script may read different files
        key = digest_of([self._digest_with({}), spec.revision, places])
        self.record = paths.model_infos() / f"loaded-{key[:16]}.json"

    @cached_property
    def last_fingerprint(self) -> Fingerprint | None:
        return Fingerprint.model_validate(read_json(self.record)) if verify_checksum(self.record) else None

    @cached_property
    def fingerprint(self) -> Fingerprint:
        last = self.last_fingerprint
        if last and not self._renews:
            return last
        try:
            fingerprint = self._new_fingerprint()
        except StudyError as error:
            raise StudyError(f"models.{self._name}: {error}") from None
        if last and fingerprint.has_logits_of(last):  # so that another machine's rounding renames nothing
            fingerprint.logits = last.logits
        return fingerprint

    def _new_fingerprint(self) -> Fingerprint:
        spec = self._spec
        last = self.last_fingerprint
        if spec.is_known_only_by_loading:
            return _fingerprint_from_another_process(spec)
        if not spec.repository:
            return Fingerprint()
        commit = current_commit(spec.repository, spec.asked_revision, last.revision if last else None)
        return Fingerprint(revision=commit.sha, is_current=commit.is_current)

    def save(self) -> None:
        if self.fingerprint not in (self.last_fingerprint, Fingerprint()):
            write_with_checksum(self.record, self.fingerprint)

    def request(self) -> ModelRequest:
        """One that asks for no layers or labels yet."""
        found = self.fingerprint
        training = self._training
        keys: dict[str, Any] = {"framework": found.framework or self._spec.framework}
        if training:
            keys |= {"source": f"{training.output}/network.keras", "pixels": [0, 255]}
            keys["antialias"] = self._spec.antialias is not False  # no loader of Keras has resized its pictures
        digests = {file: digest_of(contents) for file, contents in self._contents.items()}
        digests |= {file: digest_of([[digest]]) for file, digest in found.files.items()}
        identity = self._digest_with(found.files)
        behaviour = digest_of(found.logits) if found.logits else None
        loaded = [found.revision, found.weights_sha256, behaviour]
        version = digest_of([identity, loaded, training and training.name, code_digest("backends.request")])
        return ModelRequest(
            name=self._name,
            spec=NetworkSpec.model_validate(self._spec.model_dump() | keys),
            identity=identity,
            files=ModelFiles(digests=digests, digest_cache=paths.digest_cache()),
            revision=found.revision,
            weights_sha256=found.weights_sha256,
            behaviour=behaviour,
            info_file=paths.model_infos() / f"{version[:24]}.json",
            stores=paths.stores(),
        )

    def _digest_with(self, further_files: dict[Path, str]) -> str:
        """Of the spec, with each file standing for its content. It is part of the store's key."""
        # Without the defaults, a key added in a later release leaves the store's keys as they are.
        by_content = self._spec.model_dump(exclude={"device", "revision"}, exclude_defaults=True)
        further = [[digest] for digest in further_files.values()]
        for key, file in self._spec.local_files().items():
            by_content[key] = by_content[key].replace(str(file), digest_of([*self._contents[file], *further]))
            further = []  # they count as part of the first
        if self._bits != EXACT:  # so that a rounded row never stands in for an exact one
            by_content["store_bits"] = self._bits
        training = self._training
        return digest_of([by_content, training and _training_key(self._name, training.arguments["recipe"])])


def _fingerprint_from_another_process(spec: NetworkSpec) -> Fingerprint:
    """It writes nothing to the data folder, so a dry run can ask for it too."""
    with tempfile.TemporaryDirectory() as scratch:
        task = Path(scratch, "tasks", "identify_model", "task.json")
        log = Path(scratch, "log")
        output = Path(scratch, "fingerprint.json")
        write_json(task, {"arguments": {"spec": spec}})
        command = [sys.executable, "-P", "-m", "robust_tcav.runner", str(task), str(log), str(output)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            said = done.stderr.replace(PREFIX, "").partition("Error: ")[2].strip()
            raise StudyError(said or "loading it ended the process, probably because memory ran out.")
        return Fingerprint.model_validate(read_json(output))


def _training_key(name: str, recipe: dict[str, Any]) -> str:
    """It is part of the store's key beside the weights' digest, so its form is fixed with the store's format."""
    keys = {key: recipe[key] for key in ("wrong_captions", "pictures", "ruler_with_class", "epochs", "seed")}
    task = {"arguments": {"name": name, **keys}, "inputs": [], "is_parallel": False}
    return f"{slug(name)}-{digest_of([task, TRAINING_SALT, None])[:16]}"
