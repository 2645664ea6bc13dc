using System;
using Tickwright.Games.Arena;
using UnityEngine;

namespace Tickwright.Samples.Arena
{
    /// <summary>Logs in, and plays arena against a bot, one match after another.</summary>
    public sealed class ArenaSample : MonoBehaviour
    {
        // WebSocket works on every platform. Outside a browser, kcp:// and tls:// do too.
        [SerializeField] private string address = "ws://127.0.0.1:50062";
        [SerializeField] private string playerName = "Player";

        private TickwrightRunner? _runner;
        private ArenaMatch? _match;
        private ArenaView? _view;
        private string _news = "Connecting";

        private async void Start()
        {
            try
            {
                _runner = TickwrightRunner.Get();
                Client client = await _runner.Connect(address);
                await client.LoginDevice(playerName);
                while (true)
                {
                    await PlayMatch(client);
                }
            }
            catch (TickwrightException error)
            {
                _news = error.Message;
            }
            catch (OperationCanceledException)
            {
                // The client was closed, as it is when play mode ends.
            }
        }

        private async Operation PlayMatch(Client client)
        {
            // The server keeps a seat for a player who dropped, as in an earlier run of this sample.
            if (client.Room != null)
            {
                await client.Room.Leave();
            }
            Room room = await client.CreateRoom(ArenaGame.Settings(scoreLimit: 5));
            await room.AddBot();
            await room.Start();
            ArenaMatch match = await room.Play(ArenaGame.Binding);

            _view?.Dispose();
            _view = new ArenaView(match);
            _match = match;
            _news = "The first to five kills wins";
            match.OnKill += kill => _news = kill.Victim == match.Seat ? "You died" : "You scored";
            await match.Finished();
        }

        private void Update()
        {
            if (_match == null || _view == null)
            {
                return;
            }
            ArenaControls.Read(_match, _view);
            _view.Draw();
        }

        private void OnGUI() => GUILayout.Label(_match?.Status == ConnectionStatus.Reconnecting ? "Reconnecting" : _news);

        private void OnDestroy()
        {
            _view?.Dispose();
            if (_runner != null)
            {
                _runner.Disconnect();
            }
        }
    }
}
