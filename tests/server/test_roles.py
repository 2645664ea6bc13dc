import pytest

from tickwright.server.node import running_server
from tickwright.server.settings import Settings, SettingsError


@pytest.mark.parametrize("role", ["serve", "gateway"])
async def test_a_cluster_is_refused_a_database_that_only_one_gateway_could_see(role, tmp_path):
    settings = Settings(directory=f"unix://{tmp_path}/redis.sock", data_dir=tmp_path)
    with pytest.raises(SettingsError, match=f"{role} --directory also needs --database"):
        await running_server(settings, role).__aenter__()
