using System;
using System.IO;
using System.Net.Security;
using System.Security.Authentication;
using System.Security.Cryptography.X509Certificates;
using System.Threading.Tasks;

namespace Tickwright.Transport
{
    /// <summary>The runtime's TLS over another transport, driven by polling.</summary>
    internal sealed class TlsTransport : ITransport
    {
        private readonly ITransport _socket;
        private readonly string _host;
        private readonly CertificateTrust _trust;
        private readonly TlsRecordStream _records = new TlsRecordStream();
        private readonly SslStream _tls;
        private readonly ByteQueue _decrypted = new ByteQueue(TlsRecordStream.MaxRecordBytes);
        private readonly ByteQueue _unencrypted = new ByteQueue(ByteQueue.MaxUnsentBytes);
        private readonly byte[] _beingEncrypted = new byte[TlsRecordStream.MaxRecordBytes];
        private Task? _handshake;
        private volatile string? _certificateFault;

        // An operation that did not finish at once, as after a record that holds no data.
        private Task<int>? _slowRead;
        private Task? _slowWrite;

        public TlsTransport(ITransport socket, string host, CertificateTrust trust)
        {
            _socket = socket;
            _host = host;
            _trust = trust;
            _tls = new SslStream(_records, leaveInnerStreamOpen: true, CheckCertificate);
        }

        public bool IsOpen { get; private set; }

        public void Update(double nowMs)
        {
            _socket.Update(nowMs);
            if (IsOpen)
            {
                Encrypt();
            }
            else if (_socket.IsOpen)
            {
                ShakeHands();
            }
        }

        public void Send(ArraySegment<byte> bytes)
        {
            _unencrypted.Write(bytes);
            Encrypt();
        }

        public int Receive(ArraySegment<byte> buffer)
        {
            try
            {
                if (_decrypted.Count == 0)
                {
                    Decrypt();
                }
                return _decrypted.Read(buffer);
            }
            catch (Exception error) when (error is not TickwrightException)
            {
                throw Failed(error);
            }
        }

        public void Dispose()
        {
            try
            {
                if (IsOpen && _slowWrite == null)
                {
                    Sockets.Observed(_tls.ShutdownAsync());
                    _records.SendTo(_socket);
                }
            }
            catch (Exception error) when (
                error is TickwrightException or IOException or InvalidOperationException or AuthenticationException)
            {
                // The connection has failed already, so there is nobody to send close_notify to.
            }
            _socket.Dispose();
            _records.Dispose();
            _tls.Dispose();
        }

        private bool CheckCertificate(object sender, X509Certificate? leaf, X509Chain? chain, SslPolicyErrors errors)
        {
            _certificateFault = _trust.FindFault(_host, leaf, chain, errors);
            return _certificateFault == null;
        }

        private DisconnectedException Failed(Exception error)
        {
            string what = IsOpen ? "TLS failed" : "the TLS handshake failed, as it does if a server has no certificate";
            return new DisconnectedException(_certificateFault ?? $"{what}: {error.GetBaseException().Message}", error);
        }

        private void ShakeHands()
        {
            try
            {
                _handshake ??= Sockets.Observed(_tls.AuthenticateAsClientAsync(_host));
                IsOpen = _handshake.IsCompletedSuccessfully;
                if (_handshake.IsCompleted)
                {
                    _handshake.GetAwaiter().GetResult();
                }
                _records.SendTo(_socket);
                if (_records.IsStarved)
                {
                    _records.ReceiveFrom(_socket);
                }
            }
            catch (Exception error) when (error is not TickwrightException)
            {
                throw Failed(error);
            }
        }

        private void Encrypt()
        {
            try
            {
                while (_slowWrite?.IsCompleted ?? _unencrypted.Count > 0)
                {
                    _slowWrite?.GetAwaiter().GetResult();
                    _slowWrite = null;
                    int count = _unencrypted.Read(_beingEncrypted);
                    if (count == 0)
                    {
                        break;
                    }
                    ValueTask write = _tls.WriteAsync(_beingEncrypted.AsMemory(0, count));
                    if (write.IsCompletedSuccessfully)
                    {
                        write.GetAwaiter().GetResult();
                    }
                    else
                    {
                        _slowWrite = Sockets.Observed(write.AsTask());
                    }
                }
                _records.SendTo(_socket);
            }
            catch (Exception error) when (error is not TickwrightException)
            {
                throw Failed(error);
            }
        }

        /// <summary>Decrypts the next record, if all of it has come.</summary>
        private void Decrypt()
        {
            if (_slowRead == null)
            {
                _records.ReceiveFrom(_socket);
                if (!_records.HasRecord)
                {
                    return;
                }
                ValueTask<int> read = _tls.ReadAsync(_decrypted.Reserve(TlsRecordStream.MaxRecordBytes).AsMemory());
                if (read.IsCompletedSuccessfully)
                {
                    NoteDecrypted(read.Result);
                }
                else
                {
                    _slowRead = Sockets.Observed(read.AsTask());
                }
            }
            else if (_slowRead.IsCompleted)
            {
                NoteDecrypted(_slowRead.GetAwaiter().GetResult());
                _slowRead = null;
            }
            else if (_records.IsStarved)
            {
                _records.ReceiveFrom(_socket);
            }
        }

        private void NoteDecrypted(int count) =>
            _decrypted.Commit(count > 0 ? count : throw new DisconnectedException("the server closed the connection"));
    }
}
