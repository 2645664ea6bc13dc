using System;
using System.IO;
using System.Security.Cryptography;
using System.Threading;
using Tickwright.Polling;
using Tickwright.Wire;

namespace Tickwright
{
    // Logging in, and the account.
    public sealed partial class Client
    {
        private const string DeviceIdKey = "tickwright.device_id";
        private const double RenewTokenEveryMs = 6 * 3600 * 1000;

        private readonly ILoginStore? _store;
        private readonly Handlers<string> _tokenChanged = new Handlers<string>();
        private readonly Handlers<string> _nameChanged = new Handlers<string>();
        private uint _maxDocumentBytes;
        private double _renewTokenAtMs;

        /// <summary>There is a new <see cref="Token"/>.</summary>
        public event Action<string> TokenChanged
        {
            add => _tokenChanged.Add(value);
            remove => _tokenChanged.Remove(value);
        }

        /// <summary>You have a new <see cref="Name"/>, whoever changed it.</summary>
        public event Action<string> NameChanged
        {
            add => _nameChanged.Add(value);
            remove => _nameChanged.Remove(value);
        }

        /// <summary>Your account's id. It is empty until you have logged in.</summary>
        public string UserId { get; private set; } = "";

        /// <summary>The name that others see.</summary>
        public string Name { get; private set; } = "";

        /// <summary>
        /// Pass it to <see cref="LoginToken"/> to be this user again, in the same seat, for 24 hours.
        /// </summary>
        public string Token => _link.Token;

        /// <summary>A token that came encrypted is kept apart, so that no later run sends it in the clear.</summary>
        private string TokenKey =>
            $"tickwright.{(_link.Endpoint.IsEncrypted ? "" : "plain_")}token.{_link.Endpoint.Host}";

        /// <summary>Logs in as a new guest, who lasts as long as their token.</summary>
        public Operation LoginGuest(string name, CancellationToken cancellation = default) =>
            LogIn(() => new Login { Name = name }, cancellation);

        /// <summary>Logs in to this device's account, which the first login makes.</summary>
        /// <param name="name">It is used only for a new account.</param>
        /// <param name="deviceId">
        /// A secret of 16 characters or more. By default one is made, and kept in the store.
        /// </param>
        /// <param name="cancellation">Hangs up. The account may have been made.</param>
        public Operation LoginDevice(
            string name = "", string? deviceId = null, CancellationToken cancellation = default) =>
            LogIn(() => new Login { Name = name, Credentials = DeviceCredentials(deviceId) }, cancellation);

        /// <summary>Logs in to the account that has this username and password.</summary>
        public Operation LoginPassword(string username, string password, CancellationToken cancellation = default) =>
            LogIn(() => new Login { Credentials = PasswordCredentials(username, password) }, cancellation);

        /// <summary>Makes an account with a username and a password, and logs in to it.</summary>
        public Operation Register(
            string username, string password, string name = "", CancellationToken cancellation = default) =>
            LogIn(
                () => new Login { Name = name, Credentials = PasswordCredentials(username, password), Register = true },
                cancellation);

        /// <summary>
        /// Logs in with a JWT from the server's identity provider. The name is used only for a new account.
        /// </summary>
        public Operation LoginProvider(
            string providerToken, string name = "", CancellationToken cancellation = default) =>
            LogIn(() => new Login { Name = name, Credentials = ProviderCredentials(providerToken) }, cancellation);

        /// <summary>Logs in with an earlier <see cref="Token"/>. A guest may also take a new name.</summary>
        public Operation LoginToken(string token, string? newName = null, CancellationToken cancellation = default) =>
            LogIn(() => new Login { Token = token, Name = newName ?? "", Rename = newName != null }, cancellation);

        /// <summary>
        /// Logs in with the token that the store has for this host. The result is false if there is none, or if
        /// it is no longer good. Then log in another way.
        /// </summary>
        public async Operation<bool> TryLoginAgain(CancellationToken cancellation = default)
        {
            string? token = _store?.Load(TokenKey);
            if (string.IsNullOrEmpty(token))
            {
                return false;
            }
            try
            {
                await LoginToken(token, null, cancellation);
                return true;
            }
            catch (TickwrightException error) when (error.Code is ErrorCode.BadToken or ErrorCode.AccountDeleted)
            {
                StoreToken("");
                return false;
            }
        }

        /// <summary>Lets this device log in to your account. A guest keeps their id and history.</summary>
        public async Operation LinkDevice(string? deviceId = null, CancellationToken cancellation = default) =>
            await _requests.Ask(new LinkAccount { Credentials = DeviceCredentials(deviceId) }, cancellation);

        /// <summary>Adds a username and a password to your account.</summary>
        public async Operation LinkPassword(string username, string password, CancellationToken cancellation = default)
        {
            Credentials credentials = PasswordCredentials(username, password);
            await _requests.Ask(new LinkAccount { Credentials = credentials }, cancellation);
        }

        /// <summary>Adds the identity provider's user to your account.</summary>
        public async Operation LinkProvider(string providerToken, CancellationToken cancellation = default) =>
            await _requests.Ask(new LinkAccount { Credentials = ProviderCredentials(providerToken) }, cancellation);

        /// <summary>Changes your password, and voids the account's earlier tokens.</summary>
        public async Operation ChangePassword(
            string oldPassword, string newPassword, CancellationToken cancellation = default)
        {
            var request = new ChangePassword { OldPassword = Secret(oldPassword), NewPassword = Secret(newPassword) };
            await _requests.Ask(request, cancellation);
        }

        /// <summary>Gets a new <see cref="Token"/>. That also happens by itself, every six hours.</summary>
        public Operation RenewToken(CancellationToken cancellation = default) =>
            _requests.Ask(new RenewToken(), cancellation);

        /// <summary>Takes another name.</summary>
        public Operation Rename(string name, CancellationToken cancellation = default) =>
            _requests.Ask(new Rename { Name = name }, cancellation);

        /// <summary>Your ways to log in, your ratings, and 20 of your matches, newest first.</summary>
        /// <param name="after">For the next 20, the id of the last match of the page before.</param>
        /// <param name="offset">How many of the newest matches to skip.</param>
        /// <param name="cancellation">Stops waiting.</param>
        public Operation<Profile> GetProfile(
            string after = "", int offset = 0, CancellationToken cancellation = default) =>
            _requests.Ask<Profile>(new GetProfile { After = after, Offset = (uint)offset }, cancellation);

        /// <summary>Writes all that you may see of your account, as one JSON object.</summary>
        public async Operation ExportAccount(TextWriter output, CancellationToken cancellation = default)
        {
            if (output == null)
            {
                throw new ArgumentNullException(nameof(output));
            }
            string after = "";
            do
            {
                ExportPart part = await _requests.Ask<ExportPart>(new ExportAccount { After = after }, cancellation);
                output.Write(part.Text);
                after = part.Next;
            }
            while (after.Length > 0);
        }

        /// <summary>Voids all of the account's tokens, gives up your seat, and closes the client.</summary>
        public async Operation Logout(CancellationToken cancellation = default)
        {
            await _requests.Ask(new Logout(), cancellation);
            StoreToken("");
            Dispose();
        }

        /// <summary>
        /// Deletes your account and its data for good, and closes the client. Give its password, if any.
        /// </summary>
        public async Operation DeleteAccount(string password = "", CancellationToken cancellation = default)
        {
            try
            {
                await _requests.Ask(new DeleteAccount { Password = Secret(password) }, cancellation);
            }
            catch (TickwrightException error) when (error.Code == ErrorCode.AccountDeleted)
            {
                // The closing of the connection can overtake the reply.
            }
            StoreToken("");
            Dispose();
        }

        /// <summary>
        /// The login is made in here, so that a refusal to make it fails the operation like any other.
        /// </summary>
        private async Operation LogIn(Func<Login> makeLogin, CancellationToken cancellation)
        {
            Login login = makeLogin();
            login.TakesRoomChanges = true;
            _requests.CheckSize(login);
            await _link.LogIn(login, cancellation);
            KeepTokenFresh().Forget();
        }

        private async Operation KeepTokenFresh()
        {
            while (true)
            {
                await _loop.Until(() => _loop.NowMs >= _renewTokenAtMs || Failure != null);
                if (Failure != null)
                {
                    return;
                }
                _renewTokenAtMs = _loop.NowMs + RenewTokenEveryMs;
                try
                {
                    await RenewToken();
                }
                catch (TickwrightException)
                {
                    // A token lasts for four of these periods, and logging in again renews it too.
                }
            }
        }

        private Credentials DeviceCredentials(string? deviceId) =>
            new Credentials { DeviceId = Secret(deviceId ?? StoredDeviceId()) };

        private Credentials PasswordCredentials(string username, string password) =>
            new Credentials { Username = username, Password = Secret(password) };

        private Credentials ProviderCredentials(string token) => new Credentials { ProviderToken = Secret(token) };

        private string StoredDeviceId()
        {
            if (_store == null)
            {
                const string Why = "deviceId: give one, or set ClientOptions.Store so that one can be kept";
                throw new TickwrightException(ErrorCode.InvalidArgument, Why);
            }
            string? stored = _store.Load(DeviceIdKey);
            if (!string.IsNullOrEmpty(stored))
            {
                return stored;
            }
            byte[] secret = new byte[24];
            using (var random = RandomNumberGenerator.Create())
            {
                random.GetBytes(secret);
            }
            string made = Convert.ToBase64String(secret);
            _store.Save(DeviceIdKey, made);
            return made;
        }

        private void TakeAccountNews(WireMessage message)
        {
            if (message is LoggedIn login)
            {
                UserId = login.UserId;
                _maxDocumentBytes = login.MaxDocumentBytes;
                TakeName(login.Name);
            }
            if (message is Renamed renamed)
            {
                TakeName(renamed.Name);
            }
            if (message is LoggedIn or Wire.Token)
            {
                _renewTokenAtMs = _loop.NowMs + RenewTokenEveryMs;
                StoreToken(Token);
                _tokenChanged.Raise(_loop, Token);
            }
        }

        private void TakeName(string name)
        {
            bool isChange = Name.Length > 0 && Name != name;
            Name = name;
            if (isChange)
            {
                _nameChanged.Raise(_loop, name);
            }
        }

        /// <summary>A store that fails, as on a full disk, is reported and does not end the session.</summary>
        private void StoreToken(string token)
        {
            try
            {
                _store?.Save(TokenKey, token);
            }
            catch (Exception error)
            {
                _loop.Report(error);
            }
        }
    }
}
