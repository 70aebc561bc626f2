#include "local/files/file_report.h"

#include <utility>

#include "engine/status/status_keeper.h"
#include "engine/telemetry/decision_recorder.h"
#include "local/files/file_errors.h"

namespace spate {
namespace {

Json status_of_invalid(const std::string& kind, const std::string& cause) {
  const Condition ready = check_failed(kind, cause);
  const Json condition = Json::object(
      {{"type", ready.type}, {"status", ready.status}, {"reason", ready.reason}, {"message", ready.message}});
  return Json::object({{"conditions", Json::array({condition})}});
}

}  // namespace

// Keeps one object that does not run in the ObjectRegistry.
class FileReport::InvalidObject {
 public:
  InvalidObject(const EngineContext& engine, const Manifest& manifest, std::string cause)
      : json_(manifest.json),
        cause_(std::move(cause)),
        meta_{manifest.key.kind, manifest.key.ns, manifest.key.name},
        // The status is given as if stored, because reporting it as a change would log the errors a second time.
        status_(engine, meta_, nullptr, status_of_invalid(meta_.kind, cause_), [] { return Json(); }),
        recorder_(engine.services, meta_, [this] { return snapshot(); }) {
    if (meta_.kind == "ScaledObject") {
      object_ = scaled_object_of(manifest);
    } else {
      job_ = scaled_job_of(manifest);
    }
    recorder_.reported();
  }

  bool shows(const FileErrors::Invalid& invalid) const {
    return cause_ == invalid.cause && json_ == invalid.manifest->json;
  }

 private:
  Snapshot snapshot() const {
    return stopped({meta_, recorder_, status_, nullptr, object_ ? &*object_ : nullptr, job_ ? &*job_ : nullptr},
                   State::invalid, cause_);
  }

  Json json_;
  std::string cause_;
  ObjectMeta meta_;
  std::optional<ScaledObject> object_;
  std::optional<ScaledJob> job_;
  StatusKeeper status_;
  DecisionRecorder recorder_;
};

FileReport::FileReport(EngineContext engine, std::vector<std::string> paths)
    : engine_(engine), files_{.paths = std::move(paths)} {
  engine_.services.get<ObjectRegistry>().set_files(&files_);
}

FileReport::~FileReport() { engine_.services.get<ObjectRegistry>().set_files(nullptr); }

bool FileReport::update(const DesiredState& desired) {
  FileErrors errors = sort_errors(desired);
  const bool changed = errors.running.refused_edits != files_.refused_edits ||
                       errors.running.invalid_authentications != files_.invalid_authentications;
  errors.running.paths = std::move(files_.paths);
  files_ = std::move(errors.running);
  auto before = std::exchange(invalid_, {});
  for (const FileErrors::Invalid& invalid : errors.invalid) {
    auto& listed = invalid_[invalid.manifest->key] = std::move(before[invalid.manifest->key]);
    if (!listed || !listed->shows(invalid))
      listed = std::make_unique<InvalidObject>(engine_, *invalid.manifest, invalid.cause);
  }
  return changed;
}

}  // namespace spate
